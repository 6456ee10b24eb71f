package facts

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const sectorSize = 512

func (m machine) disks(t tree, mounts []mount) {
	var types []string
	for _, row := range m.rows("/proc/filesystems") {
		if len(row) == 1 && row[0] != "fuseblk" {
			types = append(types, row[0])
		}
	}
	slices.Sort(types)
	t.set("filesystems", strings.Join(types, ","))

	partitions := t.branch("partitions")
	for _, name := range m.list("/sys/block") {
		dir := "/sys/block/" + name
		if mapped := m.read(dir + "/dm/name"); mapped != "" {
			partitions["/dev/mapper/"+mapped] = m.partition(dir, "/dev/mapper/"+mapped)
		}
		if !m.exists(dir + "/device") {
			continue
		}
		disk := tree{"type": "ssd"}
		if m.read(dir+"/queue/rotational") == "1" {
			disk["type"] = "hdd"
		}
		disk.setSize("size", number(m.read(dir+"/size"))*sectorSize)
		disk.put("serial", m.udev(dir)["E:ID_SERIAL_SHORT"])
		t.setAlias("blockdevice_"+name+"_size", "disks", disk["size_bytes"])
		for _, field := range []string{"model", "vendor"} {
			disk.put(field, m.read(dir+"/device/"+field))
			t.setAlias("blockdevice_"+name+"_"+field, "disks", disk[field])
		}
		t.branch("disks")[name] = disk
		t.setAlias("blockdevices", "disks", strings.Join(t.branch("disks").names(), ","))
		for _, part := range m.list(dir) {
			if strings.HasPrefix(part, name) {
				partitions["/dev/"+part] = m.partition(dir+"/"+part, "/dev/"+part)
			}
		}
	}
	t.setPartitionMounts(mounts)
}

func (t tree) setPartitionMounts(mounts []mount) {
	partitions, _ := t["partitions"].(tree)
	for _, mount := range mounts {
		if partition, ok := partitions[mount.device].(tree); ok && partition["mount"] == nil {
			partition["mount"] = mount.path
		}
	}
}

// udev returns what udev found out about a block device, which spares opening the device.
func (m machine) udev(dir string) map[string]string {
	return m.settings("/run/udev/data/b"+m.read(dir+"/dev"), "=")
}

func (m machine) partition(dir, device string) tree {
	partition, known := tree{}, m.udev(dir)
	partition.setSize("size", number(m.read(dir+"/size"))*sectorSize)
	for fact, property := range map[string]string{
		"filesystem": "ID_FS_TYPE", "uuid": "ID_FS_UUID", "label": "ID_FS_LABEL",
		"partuuid": "ID_PART_ENTRY_UUID", "partlabel": "ID_PART_ENTRY_NAME",
	} {
		partition.put(fact, known["E:"+property])
	}
	return partition
}

var (
	mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\043`, "#", `\134`, `\`)
	// Asking any other kind for its size may call a server, and hang with it.
	localFilesystems = []string{
		"btrfs", "devpts", "devtmpfs", "erofs", "exfat", "ext2", "ext3", "ext4", "f2fs", "hugetlbfs", "iso9660", "jfs",
		"mqueue", "ntfs3", "overlay", "ramfs", "reiserfs", "squashfs", "tmpfs", "vfat", "xfs", "zfs", "bcachefs",
	}
)

type mount struct {
	device, path, filesystem string
	options                  []string
}

// mounts leaves out the kernel's own file systems.
func (m machine) mounts() []mount {
	var mounts []mount
	for _, row := range m.rows("/proc/self/mounts") {
		if len(row) < 4 {
			continue
		}
		device, path, filesystem := mountEscapes.Replace(row[0]), mountEscapes.Replace(row[1]), row[2]
		ofKernel := strings.HasPrefix(path, "/proc") || strings.HasPrefix(path, "/sys")
		if filesystem != "autofs" && (!ofKernel || filesystem == "tmpfs") {
			mounts = append(mounts, mount{device, path, filesystem, strings.Split(row[3], ",")})
		}
	}
	return mounts
}

func (m mount) facts() tree {
	return tree{"device": m.device, "filesystem": m.filesystem, "options": m.options}
}

func (m machine) mountpoints(t tree, mounts []mount) {
	for _, mount := range mounts {
		facts := mount.facts()
		var stats unix.Statfs_t
		if slices.Contains(localFilesystems, mount.filesystem) && unix.Statfs(filepath.Join(m.root, mount.path), &stats) == nil {
			facts.setUsage(int64(stats.Blocks)*stats.Frsize, int64(stats.Bfree)*stats.Frsize, int64(stats.Bavail)*stats.Frsize)
		}
		t.branch("mountpoints")[mount.path] = facts
	}
}

func (t tree) setUsage(size, free, available int64) {
	used := size - free
	t.setSize("size", size)
	t.setSize("used", used)
	t.setSize("available", available)
	switch {
	case available == 0:
		t["capacity"] = "100%"
	case used == 0:
		t["capacity"] = "0%"
	default:
		t["capacity"] = percent(used, used+available)
	}
}
