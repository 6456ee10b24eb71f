# How a line is split and run, what is required unasked, and the odd ways to end. An "ok-" file appears
# only if its exec succeeded.
Exec { path => '/usr/bin:/bin' }
exec { '/srv/tool': }
exec { 'guarded by a managed script': command => 'touch /srv/t/guarded', onlyif => '/srv/guard now' }
exec { 'pwd >../cwd': cwd => '/srv/t/later' }
exec { 'id -Gn >/tmp/tt-groups': user => 'tt-runner' }
~> exec { 'cp /tmp/tt-groups /srv/t/groups': refreshonly => true }
file { '/srv/tool': content => "#!/bin/sh\ntouch /srv/t/tool\n", mode => '0755' }
file { '/srv/guard': content => "#!/bin/sh\n", mode => '0755' }
file { '/srv/t/later': ensure => directory }
user { 'tt-runner': uid => 4201, groups => 'tt-extra' }

$execs = {
  'no-shebang'       => { command => '/srv/bare word' },
  'quoted-program'   => { command => '"/srv/with space" a "b c"' },
  'list-of-one'      => { command => ['echo one >/srv/t/list-of-one'] },
  'plain-words'      => { command => 'true', onlyif => 'test -d /srv/t -a -N /srv/t/missing -o -d /srv' },
  'background'       => { command => 'sleep 60 & echo left >/srv/t/background' },
  'killed'           => { command => 'true && kill -9 $$', returns => [0, 137] },
  'killed-guard'     => { command => 'touch /srv/t/after-killed-guard', 'unless' => 'true && kill -9 $$' },
  'slow-guard'       => { command => 'touch /srv/t/after-slow-guard', 'unless' => 'sleep 30', timeout => 0.5 },
  'guard-127'        => { command => 'touch /srv/t/after-127', onlyif => 'sh -c tt-missing' },
  'not-executable'   => { command => '/etc/passwd' },
  'unknown-user'     => { command => 'true', user => 'tt-nobody' },
  'numeric-user'     => { command => 'test $(id -un) = daemon', user => 1 },
  'group-alone'      => { command => 'test $(id -un):$(id -gn) = root:bin', group => 'bin' },
  'path-overridden'  => { command => 'test $PATH = /bin', environment => 'PATH=/bin' },
  'two-line-value'   => { command => 'printenv A >/srv/t/two-lines', environment => "A=1\n2" },
  'unattended'       => { command => 'printenv DEBIAN_FRONTEND >/srv/t/frontend' },
  'sensitive'        => { command => Sensitive('echo "it\'s" >/srv/t/sensitive; env | grep -c TAUT_ >>/srv/t/sensitive; true') },
  'shell-builtin'    => { command => 'cd /srv/t && exit 3', provider => shell, returns => 3 },
  'failing-refresh'  => { command => 'true', refresh => 'false', subscribe => File['/srv/tool'] },
}
$execs.each |$name, $attributes| {
  exec { $name: * => $attributes }
  -> file { "/srv/t/ok-${name}": ensure => file }
}

anchor { 'between': subscribe => File['/srv/tool'] }
~> exec { 'echo ran >>/srv/t/through-anchor': refreshonly => true }
