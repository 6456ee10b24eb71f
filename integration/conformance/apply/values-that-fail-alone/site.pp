# Puppet lets each of these into the catalog. A marker shows which were applied without failing.
define marker () { file { "/srv/applied/${title}": ensure => file } }
file { '/srv/applied': ensure => directory }

user { 'ann': password => "\$6\$salt\$hash\n", shell => '/bin/bash' } -> marker { 'password': }
user { 'bob': ensure => present, comment => 'a:b' } -> marker { 'comment': }
user { 'cat': ensure => absent, comment => 'a:b', uid => 'many' } -> marker { 'absent': }
user { 'dan': ensure => present, uid => "4001\n", password_max_age => "9\n" } -> marker { 'numbers': }
user { 'eve': ensure => present, uid => '07642' } -> marker { 'octal': }
group { 'a:b': ensure => present } -> marker { 'group-name': }
group { 'negative': gid => -5 } -> marker { 'gid': }
group { 'listed': gid => [4100, 4101] } -> marker { 'gids': }

file { '/srv/true': ensure => true } -> marker { 'ensure': }
file { '/srv/no-source': ensure => file, source => [] } -> marker { 'source': }
file { '/srv/mode': content => ['first', "last\n"], mode => "0640\n" } -> marker { 'mode': }

exec { ' true': path => '/bin' } -> marker { 'leading-space': }
exec { '/bin/touch /srv/no-user': user => '' } -> marker { 'empty-user': }
exec { '/bin/touch /srv/unset-user': user => false, group => false, umask => "077\n" } -> marker { 'false-user': }
exec { '/bin/touch /srv/no-returns': returns => [] } -> marker { 'returns': }

host { 'nowhere': ip => '192.0.2.1', target => '' } -> marker { 'target': }
file_line { 'bad match': path => '/srv/lines', line => 'one', match => '(' } -> marker { 'match': }
file_line { 'unused after': path => '/srv/lines', line => 'one', after => '(' } -> marker { 'after': }
file_line { 'block':
  path    => '/srv/lines',
  line    => "Match Group upload\n  ForceCommand internal-sftp\n",
  match   => '^Match Group upload$',
  replace => false,
} -> marker { 'block': }
