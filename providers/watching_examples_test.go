package providers

// A watchingExample is one row of docs/watching-types.md.
type watchingExample struct {
	typeName, title, attributes string
	// variant tells the rows of one type apart.
	variant string
	// isApplied has the test apply the example, which must wake its watcher.
	isApplied bool
}

// watchingSetup makes what the applied examples need.
const watchingSetup = `
	mkdir -p /srv/source /etc/postgresql
	cd /srv/source
	echo data >app
	tar cf /srv/app.tar app
	git init -q
	git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first
	update-alternatives --quiet --install /usr/bin/tool tool /srv/source/app 1
	update-alternatives --quiet --install /usr/bin/tool tool /bin/true 9
	printf '[main]\noptions = -a\n' >/etc/options.ini
	echo A=1 >/etc/default/app
	touch /etc/sysctl.conf /etc/aliases /etc/postgresql/postgresql.conf`

var watchingExamples = []watchingExample{
	{typeName: "a2mod", title: "rewrite"},
	{typeName: "alternative_entry", title: "/bin/false", isApplied: true,
		attributes: `{"ensure": "present", "altname": "tool", "altlink": "/usr/bin/tool", "priority": "5"}`},
	{typeName: "alternatives", title: "tool", attributes: `{"path": "/srv/source/app"}`, isApplied: true},
	{typeName: "anchor", title: "begin"},
	{typeName: "apt_key", title: "6F6B15509CF8E59E6E469F327F438280EF8D349F"},
	{typeName: "archive", title: "/opt/app.tar", isApplied: true,
		attributes: `{"source": "file:///srv/app.tar", "extract": true, "extract_path": "/opt", "creates": "/opt/app"}`},
	{typeName: "augeas", title: "incl", variant: "with `incl`", isApplied: true,
		attributes: `{"incl": "/etc/app.env", "lens": "Shellvars.lns", "changes": "set A 2"}`},
	{typeName: "augeas", title: "context", variant: "with `context`", isApplied: true,
		attributes: `{"context": "/files/etc/default", "changes": "set app/A 2"}`},
	{typeName: "augeas", title: "changes", variant: "with neither",
		attributes: `{"changes": ["set /files/etc/default/app/B 1", "rm /files/etc/*/B"]}`},
	{typeName: "concat_file", title: "/etc/joined"},
	{typeName: "concat_fragment", title: "part", attributes: `{"target": "/etc/joined", "content": "a"}`},
	{typeName: "cron", title: "backup", attributes: `{"command": "/bin/true", "user": "root"}`},
	{typeName: "cs_clone", title: "clone", attributes: `{"primitive": "address"}`},
	{typeName: "cs_colocation", title: "together", attributes: `{"primitives": ["address", "web"]}`},
	{typeName: "cs_commit", title: "shadow"},
	{typeName: "cs_group", title: "group", attributes: `{"primitives": ["address"]}`},
	{typeName: "cs_location", title: "location", attributes: `{"primitive": "address", "node_name": "one"}`},
	{typeName: "cs_order", title: "order", attributes: `{"first": "address", "second": "web"}`},
	{typeName: "cs_primitive", title: "address"},
	{typeName: "cs_property", title: "stonith-enabled", attributes: `{"value": "false"}`},
	{typeName: "cs_rsc_defaults", title: "resource-stickiness", attributes: `{"value": "1"}`},
	{typeName: "cs_shadow", title: "shadow"},
	{typeName: "datacat_collector", title: "collector", attributes: `{"path": "/etc/collected", "target_resource": "File[/etc/collected]", "target_field": "content"}`},
	{typeName: "datacat_fragment", title: "fragment", attributes: `{"target": "/etc/collected", "data": {"a": 1}}`},
	{typeName: "exec", title: "/bin/true 1", variant: "with no guard"},
	{typeName: "exec", title: "/bin/true 2", variant: "with `creates`", attributes: `{"creates": "/opt/done"}`},
	{typeName: "exec", title: "/bin/true 3", variant: "with `unless`", attributes: `{"unless": "/bin/true"}`},
	{typeName: "exec", title: "/bin/true 4", variant: "of `kmod::load`",
		attributes: `{"path": "/bin", "unless": "egrep -q '^bonding ' /proc/modules"}`},
	{typeName: "file", title: "/etc/motd", attributes: `{"content": "hello"}`},
	{typeName: "file", title: "/etc/collected", variant: "behind a `datacat`", attributes: `{"ensure": "file"}`, isApplied: true},
	{typeName: "file_line", title: "line", attributes: `{"path": "/etc/profile", "line": "umask 027"}`},
	{typeName: "filebucket", title: "local"},
	{typeName: "firewall", title: "100 ssh", attributes: `{"dport": 22, "action": "accept"}`, isApplied: true},
	{typeName: "firewallchain", title: "WEB:nat:IPv4", attributes: `{"ensure": "present"}`, isApplied: true},
	{typeName: "group", title: "staff", attributes: `{"ensure": "present"}`},
	{typeName: "host", title: "db", attributes: `{"ip": "192.0.2.1"}`},
	{typeName: "ini_setting", title: "setting", attributes: `{"path": "/etc/app.ini", "section": "main", "setting": "a", "value": "1"}`},
	{typeName: "ini_subsetting", title: "subsetting", isApplied: true,
		attributes: `{"ensure": "present", "path": "/etc/options.ini", "section": "main", "setting": "options", "subsetting": "-b", "value": "1"}`},
	{typeName: "loginctl_user", title: "root", attributes: `{"linger": "enabled"}`},
	{typeName: "mailalias", title: "root", attributes: `{"recipient": "ops@example.com"}`, isApplied: true},
	{typeName: "mongodb_database", title: "app"},
	{typeName: "mongodb_replset", title: "set"},
	{typeName: "mongodb_user", title: "app", attributes: `{"database": "app", "password_hash": "x"}`},
	{typeName: "mount", title: "/mnt/scratch", attributes: `{"ensure": "mounted", "device": "tmpfs", "fstype": "tmpfs"}`},
	{typeName: "mysql_database", title: "app"},
	{typeName: "mysql_datadir", title: "/var/lib/mysql"},
	{typeName: "mysql_grant", title: "app@localhost/app.*", attributes: `{"user": "app@localhost", "table": "app.*", "privileges": ["ALL"]}`},
	{typeName: "mysql_plugin", title: "auth_socket"},
	{typeName: "mysql_user", title: "app@localhost"},
	{typeName: "notify", title: "hello"},
	{typeName: "package", title: "dpkg", attributes: `{"ensure": "installed"}`},
	{typeName: "package", title: "rake", variant: "with `provider => gem`", attributes: `{"ensure": "installed", "provider": "gem"}`},
	{typeName: "posix_acl", title: "/srv/shared", attributes: `{"permission": ["user::rwx"]}`},
	{typeName: "posix_acl", title: "/srv/tree", variant: "with `recursemode => deep`",
		attributes: `{"permission": ["user::rwx"], "recursive": true, "recursemode": "deep"}`},
	{typeName: "postgresql_conf", title: "port", attributes: `{"value": "5433", "target": "/etc/postgresql/postgresql.conf"}`, isApplied: true},
	{typeName: "postgresql_conn_validator", title: "database"},
	{typeName: "postgresql_psql", title: "CREATE ROLE app", attributes: `{"unless": "SELECT 1"}`},
	{typeName: "postgresql_replication_slot", title: "standby"},
	{typeName: "rabbitmq_binding", title: "source@queue@vhost"},
	{typeName: "rabbitmq_erlang_cookie", title: "/var/lib/rabbitmq/.erlang.cookie", attributes: `{"content": "cookie"}`},
	{typeName: "rabbitmq_exchange", title: "exchange@vhost", attributes: `{"type": "topic"}`},
	{typeName: "rabbitmq_parameter", title: "parameter@vhost", attributes: `{"component_name": "federation", "value": {"a": "b"}}`},
	{typeName: "rabbitmq_plugin", title: "rabbitmq_stomp"},
	{typeName: "rabbitmq_policy", title: "policy@vhost", attributes: `{"pattern": ".*", "definition": {"ha-mode": "all"}}`},
	{typeName: "rabbitmq_queue", title: "queue@vhost"},
	{typeName: "rabbitmq_user", title: "app", attributes: `{"password": "x"}`},
	{typeName: "rabbitmq_user_permissions", title: "app@vhost"},
	{typeName: "rabbitmq_vhost", title: "vhost"},
	{typeName: "resources", title: "firewall", variant: "of `firewall`", attributes: `{"purge": true}`},
	{typeName: "resources", title: "host", variant: "of `host`", attributes: `{"purge": true}`},
	{typeName: "resources", title: "mailalias", variant: "of `mailalias`", attributes: `{"purge": true}`},
	{typeName: "schedule", title: "nightly"},
	{typeName: "service", title: "dbus", attributes: `{"ensure": "running", "enable": true}`},
	{typeName: "ssh_authorized_key", title: "key", attributes: `{"user": "root", "type": "ssh-ed25519", "key": "AAAA"}`},
	{typeName: "sshkey", title: "db", attributes: `{"type": "ssh-ed25519", "key": "AAAA"}`},
	{typeName: "ssl_pkey", title: "/etc/ssl/web.key", attributes: `{"ensure": "present"}`, isApplied: true},
	{typeName: "sysctl", title: "vm.swappiness", attributes: `{"val": "10"}`, isApplied: true},
	{typeName: "sysctl_runtime", title: "vm.swappiness", attributes: `{"val": "10"}`},
	{typeName: "tidy", title: "/var/tmp", attributes: `{"age": "1w", "recurse": true}`},
	{typeName: "user", title: "root", attributes: `{"ensure": "present"}`},
	{typeName: "vcsrepo", title: "/srv/app", isApplied: true,
		attributes: `{"ensure": "latest", "provider": "git", "source": "/srv/source"}`},
	{typeName: "x509_cert", title: "/etc/ssl/web.crt"},
	{typeName: "x509_cert", title: "/etc/ssl/forced.crt", variant: "with `force`", attributes: `{"force": true}`},
	{typeName: "x509_request", title: "/etc/ssl/web.csr"},
}
