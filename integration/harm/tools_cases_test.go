package harm

// A toolCase is one use of a real tool on something that the catalog manages.
//
// Each round of it has a folder of its own, $dir in the manifest and the working directory of the scripts,
// and an $id for whatever lies outside that. In the scripts, $new is a file of seeded text, and nap is a
// seeded pause that is well within the grace.
type toolCase struct {
	name string
	managed
	script string
	// alone has the rounds run one at a time, after all the others, as the tool takes a lock on the whole machine.
	alone bool
}

// managed is a manifest, with a script that prepares for it and one that prints what it manages outside $dir.
type managed struct{ setup, manifest, probe string }

var (
	declaredContent = managed{manifest: `file { "${dir}/f": content => "declared\n", mode => '0644' }`}
	declaredMode    = managed{setup: `echo precious >f`, manifest: `file { "${dir}/f": ensure => file, mode => '0640' }`}
	joinedFile      = managed{manifest: `
		concat_file { "${dir}/f": tag => $id, mode => '0644' }
		concat_fragment { $id: target => "${dir}/f", tag => $id, content => "declared\n" }`}
	declaredLink = managed{setup: `mkdir 1 2`, manifest: `file { "${dir}/current": ensure => link, target => '1' }`}
	appFolder    = managed{setup: `mkdir app; echo old >app/code`, manifest: `
		file { ["${dir}/app", "${dir}/app/log"]: ensure => directory, mode => '0755' }
		file { "${dir}/app/conf": content => "declared\n", mode => '0644' }`}
	copiedTree = managed{
		setup:    `mkdir -p source/d; echo 1 >source/a; echo 2 >source/d/b`,
		manifest: `file { "${dir}/tree": source => "${dir}/source", recurse => true, purge => true, force => true, mode => '0644' }`,
	}
	ownedTree = managed{
		setup:    `mkdir -p tree/d; echo 1 >tree/a; echo 2 >tree/d/b`,
		manifest: `file { "${dir}/tree": ensure => directory, recurse => true, group => 'daemon', mode => '0640' }`,
	}
	purgedFolder = managed{manifest: `
		file { "${dir}/conf.d": ensure => directory, recurse => true, purge => true, force => true }
		file { "${dir}/conf.d/f": ensure => file, mode => '0644' }`}
	tidiedFolder = managed{setup: `mkdir spool`, manifest: `tidy { "${dir}/spool": recurse => true, matches => '*.part' }`}

	lineInFile = managed{setup: `echo mine >f`, manifest: `file_line { $id: path => "${dir}/f", line => 'declared' }`}
	iniFile    = managed{
		setup:    `printf '[s]\nmine = 1\n' >f; chmod 600 f`,
		manifest: `ini_setting { $id: path => "${dir}/f", section => 's', setting => 'k', value => 'declared' }`,
	}
	hostsFile = managed{
		setup:    `printf '127.0.0.1\tlocalhost\n' >f`,
		manifest: `host { "${id}.test": ip => '192.0.2.1', target => "${dir}/f" }`,
	}
	knownHosts = managed{
		setup:    `echo "other.test ssh-ed25519 ` + hostKey + `" >f`,
		manifest: `sshkey { "${id}.test": type => 'ssh-ed25519', key => '` + hostKey + `', target => "${dir}/f" }`,
	}
	keysFile = managed{
		setup:    `locked useradd -M -d "$PWD/home" $id; install -d -o $id -g $id home`,
		manifest: `ssh_authorized_key { $id: user => $id, type => 'ssh-ed25519', key => 'AAAAdeclared' }`,
	}
	cronJob = managed{
		setup:    `locked useradd -M $id`,
		manifest: `cron { $id: user => $id, command => 'declared', hour => 2 }`,
		probe:    `crontab -u $id -l | grep -v '^# HEADER'`,
	}
	account = managed{
		manifest: `user { $id: ensure => present, shell => '/bin/sh', comment => 'declared', home => '/nonexistent' }`,
		probe:    `getent passwd $id | cut -d: -f1,5-`,
	}

	// Each service notes the data that it was started on.
	unitService = managed{
		setup: `echo old >data; printf '%s\n' [Service] "ExecStartPre=/bin/cp $PWD/data $PWD/started-on" 'ExecStart=/bin/sleep infinity' \
			[Install] WantedBy=multi-user.target >/etc/systemd/system/$id.service; systemctl enable --no-reload $id`,
		manifest: `service { $id: ensure => running, enable => true }`,
		probe:    `systemctl is-active $id; systemctl is-enabled $id`,
	}
	initService = managed{
		setup:    `echo old >data; printf '#!/bin/sh\n[ $1 != start ] || cp %s/data %s/started-on\n' $PWD $PWD >/etc/init.d/$id; chmod +x /etc/init.d/$id`,
		manifest: `service { $id: ensure => running }`,
		probe:    `systemctl is-active $id`,
	}
)

const (
	hostKey = "AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

	vimEdit = `vim -u NONE -i NONE -N -es -c "set backupcopy=no writebackup" -c "0r $new" -c '$d' -c wq f`
	release = `mkdir -p next/d next/e; cp $new next/a; cp $new next/d/b; cp $new next/e/c; `
	// slowly writes for longer than the grace, and is silent all that time.
	slowly = `{ head -c 3 $new; sleep 2.5; tail -c +4 $new; }`
)

var toolCases = []toolCase{
	{name: "vim", managed: declaredMode, script: vimEdit},
	{name: "vim on declared content", managed: declaredContent, script: vimEdit},
	{name: "sed -i", managed: declaredContent, script: `sed -i.bak s/declared/edited/ f`},
	{name: "perl -i", managed: joinedFile, script: `perl -i.bak -pe s/declared/edited/ f`},
	{name: "ed", managed: lineInFile, script: `printf '%s\n' g/declared/d "r $new" w q | ed -s f`},
	{name: "patch", managed: declaredMode, script: `diff -u f $new | patch -s f`},
	{name: "cp", managed: declaredContent, script: `cp $new f`},
	{name: "cp --backup", managed: declaredMode, script: `cp --backup=simple $new f`},
	{name: "install", managed: declaredMode, script: `install -m 644 $new f`},
	{name: "install on declared content", managed: declaredContent, script: `install -m 600 $new f`},
	{name: "tar", managed: declaredMode, script: `tar cf f.tar --transform s/.*/f/ -P $new; nap; tar xf f.tar; rm f.tar`},
	{name: "mv and cat", managed: declaredMode, script: `mv f f.bak; nap; cat f.bak >f`},
	{name: "noclobber", managed: declaredContent, script: `set -C; rm f; nap; cat $new >f`},
	{name: "gzip", managed: declaredMode, script: `gzip f; nap; gunzip f.gz`},
	{name: "logrotate", managed: declaredMode, script: `
		printf '%s\n' "$PWD/f {" 'rotate 1' 'create 0640 root root' postrotate "touch $PWD/told" endscript } >rules
		logrotate -f -s state rules; rm state rules`},
	{name: "visudo", managed: managed{
		setup:    `echo 'root ALL=(ALL) ALL' >f; chmod 440 f`,
		manifest: `file { "${dir}/f": ensure => file, mode => '0440' } file_line { $id: path => "${dir}/f", line => 'daemon ALL=/bin/true' }`,
	}, script: `EDITOR='sed -i s/daemon/nobody/' visudo -f "$PWD/f"`},
	{name: "ln -sfn", managed: declaredLink, script: `ln -sfn 2 current`},
	{name: "rm and ln", managed: declaredLink, script: `rm current; nap; ln -s 2 current`},
	{name: "directory swap", managed: appFolder, script: `mkdir app.new; cp $new app.new/code; mv app app.old; nap; mv app.new app`},
	{name: "rm -r and cp -r", managed: appFolder, script: `mkdir next; cp $new next/code; cp $new next/conf; rm -r app; nap; cp -r next app`},

	{name: "rsync", managed: ownedTree, script: release + `rsync -aI --delete next/ tree`},
	{name: "rsync on a copied tree", managed: copiedTree, script: release + `rsync -aI --delete next/ tree`},
	{name: "tar of a tree", managed: copiedTree, script: release + `tar cC next . | tar xC tree`},
	{name: "git checkout", managed: ownedTree, script: release + `
		export GIT_DIR=$PWD/git; git init -q; git config user.name test; git config user.email test@example.test
		git --work-tree=next add -A; git --work-tree=next commit -qm next; nap; git --work-tree=tree checkout -qf; rm -r git`},
	{name: "write and rename", managed: purgedFolder, script: `cp $new conf.d/f.new; nap; mv conf.d/f.new conf.d/f`},
	{name: "slow write and rename", managed: purgedFolder, script: slowly + ` >conf.d/f.new; mv conf.d/f.new conf.d/f`},
	{name: "download to a tidied folder", managed: tidiedFolder, script: slowly + ` >spool/a.part; mv spool/a.part spool/a; touch spool/b.part`},
	{name: "dpkg", managed: purgedFolder, alone: true, script: `
		mkdir -p package/DEBIAN package$PWD/conf.d; cp $new package$PWD/conf.d/f; cp $new package$PWD/conf.d/stray
		printf '%s\n' "Package: $id" 'Version: 1' 'Architecture: all' 'Maintainer: test' 'Description: test' >package/DEBIAN/control
		dpkg-deb -Znone -b package p.deb >/dev/null; dpkg -i p.deb >/dev/null; rm -r package p.deb`},

	{name: "vim on a line", managed: lineInFile, script: vimEdit},
	{name: "slow rewrite", managed: lineInFile, script: slowly + ` >f`},
	{name: "rewrite in steps", managed: iniFile, script: `echo '[s]' >f; nap; echo 'k = edited' >>f; nap; echo 'mine = 2' >>f`},
	{name: "mv and cp", managed: hostsFile, script: `mv f f.bak; nap; printf '192.0.2.9\tmine.test\n' >next; cp next f; rm f.bak`},
	{name: "ssh-keygen -R", managed: knownHosts, script: `ssh-keygen -q -f f -R $id.test >/dev/null; rm f.old`},
	{name: "keys through tee", managed: keysFile, script: `
		cd home/.ssh; : >authorized_keys; nap; echo 'ssh-rsa AAAAmine mine' | tee -a authorized_keys`},
	{name: "crontab", managed: cronJob, script: `
		crontab -u $id -l | sed '/declared/d; /^#/d' | crontab -u $id -; nap
		(crontab -u $id -l; echo '1 1 * * * mine') | crontab -u $id -`},
	{name: "userdel and useradd", managed: account, alone: true, script: `userdel $id; nap; useradd -M -s /bin/false $id`},

	{name: "stop, copy and start", managed: unitService, script: `systemctl stop $id; : >data; nap; cp $new data; systemctl start $id`},
	{name: "systemctl restart", managed: unitService, script: `cp $new data; systemctl restart $id`},
	{name: "kill", managed: unitService, script: `kill -9 $(systemctl show --value -p MainPID $id)`},
	{name: "service stop and start", managed: initService, script: `service $id stop; : >data; nap; cp $new data; service $id start`},
}
