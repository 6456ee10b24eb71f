package fallback

import (
	"cmp"
	"path/filepath"

	"github.com/tautcm/taut/providers/internal/guards"
	"github.com/tautcm/taut/providers/internal/kernel"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/mount"
)

// A watchRule says where the real state of a type's resources is. It must name all of that state: a part
// that cannot be watched cheaply is kit.Unwatched. docs/watching-types.md shows what each rule gives.
type watchRule func(m managed) kit.Watches

// watchRules has a rule for each known type. Any other type gets watchUnknown.
var watchRules = map[string]watchRule{
	// Puppet's own types, for a resource that the native provider has handed on.
	"concat_file":        watchNamedFiles,
	"concat_fragment":    watchNothing,
	"cron":               watchCron,
	"exec":               watchExec,
	"file":               watchFile,
	"file_line":          watchNamedFiles,
	"group":              watchGroup,
	"host":               watchNamedFiles,
	"ini_setting":        watchNamedFiles,
	"mount":              watchMount,
	"package":            watchPackage,
	"resources":          watchPurge,
	"service":            watchService,
	"ssh_authorized_key": watchNamedFiles,
	"sshkey":             watchNamedFiles,
	"tidy":               watchTidy,
	"user":               watchUser,

	// The kernel.
	"firewall":       watchFirewallRule,
	"firewallchain":  watchFirewallChain,
	"sysctl":         watchSysctl,
	"sysctl_runtime": watchSysctlRuntime,

	// firewalld's types manage its permanent configuration.
	"firewalld_custom_service":     watchFirewalld,
	"firewalld_direct_chain":       watchFirewalld,
	"firewalld_direct_passthrough": watchFirewalld,
	"firewalld_direct_purge":       watchFirewalld,
	"firewalld_direct_rule":        watchFirewalld,
	"firewalld_ipset":              watchFirewalld,
	"firewalld_policy":             watchFirewalld,
	"firewalld_port":               watchFirewalld,
	"firewalld_rich_rule":          watchFirewalld,
	"firewalld_service":            watchFirewalld,
	"firewalld_zone":               watchFirewalld,

	// State in files.
	"a2mod":             watchApacheModule,
	"alternative_entry": watchAlternativeEntry,
	"alternatives":      watchAlternatives,
	"apt_key":           watchAptKey,
	"archive":           watchArchive,
	"augeas":            watchAugeas,
	"datacat_collector": watchNothing,
	"datacat_fragment":  watchNothing,
	"dhparam":           watchNamedFiles,
	"hocon_setting":     watchNamedFiles,
	"ini_subsetting":    watchNamedFiles,
	"loginctl_user":     watchLinger,
	"mailalias":         watchNamedFiles,
	"posix_acl":         watchACL,
	"postgresql_conf":   watchNamedFiles,
	"rabbitmq_plugin":   watchRabbitPlugin,
	"ssl_pkey":          watchNamedFiles,
	"vcsrepo":           watchRepository,
	"x509_cert":         watchCertificate,
	"x509_request":      watchCertificate,
	"yumrepo":           watchYumRepository,

	// A restore from a backup empties the data directory for minutes, and a repair would set up a new database in it.
	"mysql_datadir": unwatched("its data directory"),
	// With `force`, a repair stops RabbitMQ and deletes its database.
	"rabbitmq_erlang_cookie": unwatched("its file"),

	// State that only a server can tell.
	"cs_clone":                    inPacemaker,
	"cs_colocation":               inPacemaker,
	"cs_commit":                   inPacemaker,
	"cs_group":                    inPacemaker,
	"cs_location":                 inPacemaker,
	"cs_order":                    inPacemaker,
	"cs_primitive":                inPacemaker,
	"cs_property":                 inPacemaker,
	"cs_rsc_defaults":             inPacemaker,
	"cs_shadow":                   inPacemaker,
	"mongodb_database":            inMongoDB,
	"mongodb_replset":             inMongoDB,
	"mongodb_user":                inMongoDB,
	"mysql_database":              inMySQL,
	"mysql_grant":                 inMySQL,
	"mysql_plugin":                inMySQL,
	"mysql_user":                  inMySQL,
	"postgresql_conn_validator":   unwatched("whether PostgreSQL answers"),
	"postgresql_psql":             inPostgreSQL,
	"postgresql_replication_slot": inPostgreSQL,
	"rabbitmq_binding":            inRabbitMQ,
	"rabbitmq_exchange":           inRabbitMQ,
	"rabbitmq_parameter":          inRabbitMQ,
	"rabbitmq_policy":             inRabbitMQ,
	"rabbitmq_queue":              inRabbitMQ,
	"rabbitmq_user":               inRabbitMQ,
	"rabbitmq_user_permissions":   inRabbitMQ,
	"rabbitmq_vhost":              inRabbitMQ,
}

var (
	inPacemaker  = unwatched("its state in Pacemaker")
	inMongoDB    = unwatched("its state in MongoDB")
	inMySQL      = unwatched("its state in MySQL")
	inPostgreSQL = unwatched("its state in PostgreSQL")
	inRabbitMQ   = unwatched("its state in RabbitMQ")
)

func unwatched(what string) watchRule {
	return func(managed) kit.Watches { return kit.Watches{kit.Unwatched(what)} }
}

func watchNothing(managed) kit.Watches { return kit.Watches{stateless{}} }

// watchNamedFiles is for a type whose whole state is in the files that it names.
func watchNamedFiles(m managed) kit.Watches {
	if len(m.paths) == 0 {
		return kit.Watches{kit.Unwatched("a file whose name is not known yet")}
	}
	return kit.Watches{m.files(m.paths...)}
}

// watchUnknown claims no more than the files that a resource names, unless its provider is of a family
// that only ever edits those.
func watchUnknown(m managed) kit.Watches {
	switch {
	case m.editsFileOnly:
		return watchNamedFiles(m)
	case len(m.paths) == 0:
		return kit.Watches{kit.Unwatched("its state, which only its Ruby provider can read")}
	}
	return kit.Watches{m.files(m.paths...), kit.Unwatched("whatever else its Ruby provider reads")}
}

// watchPurge is for `resources`, whose name is the type that it purges.
func watchPurge(m managed) kit.Watches {
	if !m.isTrue("purge") {
		return watchNothing(m)
	}
	switch m.name() {
	case "firewall", "firewallchain":
		return kit.Watches{m.shared.firewall.follow(firewallPlace{})}
	case "mount":
		return kit.Watches{mount.WatchAll(), m.files("/etc/fstab")}
	case "package":
		return watchPackagePurge(m)
	case "cron":
		return watchCron(m)
	case "group":
		return watchGroup(m)
	case "user":
		return watchUser(m)
	case "yumrepo":
		return watchYumRepository(m)
	}
	return watchUnknown(m)
}

func watchExec(m managed) kit.Watches {
	if m.isTrue("refreshonly") {
		return nil
	}
	return append(guards.Watch(m.settings.Files, m.declaration.Params), m.files(m.texts("creates")...))
}

func watchSysctlRuntime(m managed) kit.Watches {
	return kit.Watches{kernel.WatchParameter(m.settings.Files.Poller(), m.name())}
}

// watchSysctl serves two modules. duritong-sysctl's type only edits the file, while that of
// augeasproviders_sysctl sets the running kernel too, unless `apply` is false.
func watchSysctl(m managed) kit.Watches {
	watches := kit.Watches{m.files(cmp.Or(m.onlyPath(), "/etc/sysctl.conf"))}
	if m.provider != "parsed" && m.text("apply") != "false" && m.text("ensure") != "absent" {
		watches = append(watches, watchSysctlRuntime(m)...)
	}
	return watches
}

// watchFirewalld follows netfilter only for a purge, since nothing else reads the running firewall.
func watchFirewalld(m managed) kit.Watches {
	watches := kit.Watches{m.tree("/etc/firewalld")}
	if purgesFirewalld(m.declaration) {
		watches = append(watches, kernel.WatchRuleset(m.settings.Files.Poller()))
	}
	return watches
}

func watchLinger(m managed) kit.Watches {
	return kit.Watches{m.files(filepath.Join("/var/lib/systemd/linger", m.name()))}
}
