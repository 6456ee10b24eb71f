package graph

var mountSchema = &Schema{
	Name:       "mount",
	Module:     "mount_core",
	Doc:        "An entry in fstab, and whether its file system is mounted.",
	Watches:    "The mount table and the target file. See [Mounts](../mounts.md).",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "The mount point, or a word such as `none` for swap. Trailing slashes are dropped."},
		{Name: "ensure", Doc: "`mounted` or `unmounted`, each with an entry; `present` or `defined` for the entry alone; or `absent`."},
		{Name: "device", Doc: "What to mount, such as `/dev/sdb1`, `UUID=...` or `filer:/export`. A new entry needs it."},
		{Name: "fstype", Doc: "The type of file system. A new entry needs it."},
		{Name: "options", Doc: "The options, with commas between them; `defaults` in a new entry."},
		{Name: "dump", Doc: "`0` or `1`; 0 by default."},
		{Name: "pass", Doc: "The order in which fsck checks it at boot; 0, for never, by default."},
		{Name: "remounts", Doc: "Whether a refresh uses `mount -o remount`, as by default. If false, it unmounts and mounts."},
		{Name: "target", Doc: "The file; /etc/fstab by default, which is the only one that `mount` reads."},
		{Name: "atboot", Doc: "Has no effect on Linux, as under Puppet. Use the option `noauto`."},
		{Name: "blockdevice", Doc: "Has no effect on Linux, as under Puppet."},
		{Name: "provider", Doc: "The implementation. Any but `parsed` is left to Puppet."},
	},
}
