package graph

var hostSchema = &Schema{
	Name:       "host",
	Doc:        "An entry in a hosts file.",
	Watches:    "The target file.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "The host's main name."},
		{Name: "ensure", Doc: "`present` or `absent`."},
		{Name: "ip", Doc: "Its IPv4 or IPv6 address."},
		{Name: "host_aliases", Doc: "Its other names."},
		{Name: "comment", Doc: "Text for the end of the line."},
		{Name: "target", Doc: "The file; /etc/hosts by default."},
		{Name: "provider", Doc: "The implementation. Any but `parsed` is left to Puppet."},
	},
}

var sshkeySchema = &Schema{
	Name:       "sshkey",
	Doc:        "A host's public key in a known_hosts file.",
	Watches:    "The target file.",
	Namevars:   []string{"name", "type"},
	Isomorphic: true,
	TitlePatterns: []TitlePattern{
		{Pattern: `^([^@\n]*)@(.*)$`, Attributes: []string{"name", "type"}},
		{Pattern: `^([^@]+)$`, Attributes: []string{"name"}},
	},
	Attributes: []Attribute{
		{Name: "name", Doc: "The host. A title of the form `host@type` gives the type too."},
		{Name: "type", Doc: "The kind of key, such as `ssh-ed25519` or `rsa`."},
		{Name: "ensure", Doc: "`present` or `absent`."},
		{Name: "key", Doc: "The key in base64, with no type or comment."},
		{Name: "host_aliases", Doc: "The host's other names."},
		{Name: "target", Doc: "The file; /etc/ssh/ssh_known_hosts by default."},
		{Name: "provider", Doc: "The implementation. Any but `parsed` is left to Puppet."},
	},
}

var sshAuthorizedKeySchema = &Schema{
	Name:       "ssh_authorized_key",
	Doc:        "A public key that may log in as a user.",
	Watches:    "The target file, and the account files.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "The key's comment, by which its line is known."},
		{Name: "ensure", Doc: "`present` or `absent`."},
		{Name: "user", Doc: "The account that the key opens, and that owns the file."},
		{Name: "type", Doc: "The kind of key, such as `ssh-ed25519` or `rsa`."},
		{Name: "key", Doc: "The key in base64, with no type or comment."},
		{Name: "options", Doc: "sshd's options for the key, one to an element."},
		{Name: "target", Doc: "The file; .ssh/authorized_keys in the user's home by default."},
		{Name: "drop_privileges", Doc: "Whether the file is written with the user's rights, as it is by default, or with root's."},
		{Name: "provider", Doc: "The implementation. Any but `parsed` is left to Puppet."},
	},
}

var cronSchema = &Schema{
	Name:       "cron",
	Doc:        "A job in a user's crontab.",
	Watches:    "The user's file in cron's spool.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "A name, kept in a comment above the job."},
		{Name: "ensure", Doc: "`present` or `absent`."},
		{Name: "command", Doc: "What to run."},
		{Name: "user", Doc: "Whose crontab holds the job; the user that taut runs as by default."},
		{Name: "target", Doc: "The same as `user`. If the two differ, the resource is left to Puppet."},
		{Name: "minute", Doc: "Minutes, from 0 to 59."},
		{Name: "hour", Doc: "Hours, from 0 to 23."},
		{Name: "monthday", Doc: "Days of the month, from 1 to 31."},
		{Name: "month", Doc: "Months, by name or from 1 to 12."},
		{Name: "weekday", Doc: "Days of the week, by name or from 0 to 7."},
		{Name: "special", Doc: "A word such as `reboot` or `daily`, in place of the five times."},
		{Name: "environment", Doc: "`NAME=value` lines to put before the job."},
		{Name: "provider", Doc: "The implementation. Any but `crontab` is left to Puppet."},
	},
}

var fileLineSchema = &Schema{
	Name:       "file_line",
	Doc:        "One line in a file, as stdlib's type manages it.",
	Watches:    "The file.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "A name for the resource."},
		{Name: "ensure", Doc: "`present` or `absent`."},
		{Name: "path", Doc: "The file, which must exist."},
		{Name: "line", Doc: "The whole line."},
		{Name: "match", Doc: "A regular expression for the line to replace."},
		{Name: "multiple", Doc: "Whether `match` or `after` may find several lines."},
		{Name: "replace", Doc: "Whether a matching line is replaced; if not, it is enough that one exists."},
		{Name: "replace_all_matches_not_matching_line", Doc: "Whether other matches are replaced even when the line is already there."},
		{Name: "append_on_no_match", Doc: "Whether the line is added when nothing matches."},
		{Name: "after", Doc: "A regular expression for the line after which a new one goes."},
		{Name: "match_for_absence", Doc: "Whether `absent` removes what `match` finds, and not just `line`."},
		{Name: "encoding", Doc: "The file's encoding. If the line would have to be converted, the resource is left to Puppet."},
		{Name: "provider", Doc: "The implementation. Any but `ruby` is left to Puppet."},
	},
}

var iniSettingSchema = &Schema{
	Name:       "ini_setting",
	Doc:        "One setting in an INI file, as the inifile module's type manages it.",
	Watches:    "The file.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "A name for the resource."},
		{Name: "ensure", Doc: "`present` or `absent`."},
		{Name: "path", Doc: "The file, which is made if need be."},
		{Name: "section", Doc: "The section; by default, the part before the first heading."},
		{Name: "setting", Doc: "The key."},
		{Name: "value", Doc: "Its value."},
		{Name: "key_val_separator", Doc: "What stands between key and value; ` = ` by default."},
		{Name: "section_prefix", Doc: "What opens a heading; `[` by default."},
		{Name: "section_suffix", Doc: "What closes a heading; `]` by default."},
		{Name: "indent_char", Doc: "The character that indents a new setting."},
		{Name: "indent_width", Doc: "How many of them; by default, as many as the section already uses."},
		{Name: "force_new_section_creation", Doc: "Whether a missing section is added."},
		{Name: "show_diff", Doc: "Whether values are logged: `true`, `false`, or `md5` for their digests."},
		{Name: "refreshonly", Doc: "Whether the value is changed only when the resource is notified."},
		{Name: "provider", Doc: "The implementation. Any but `ruby` is left to Puppet."},
	},
}
