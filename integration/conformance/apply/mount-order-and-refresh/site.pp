# These are declared from the inside out, and would end up hidden if they were applied so.
concat_file { '/srv/t/outer/inner/joined': }
concat_fragment { 'part': target => '/srv/t/outer/inner/joined', content => 'part' }
file { '/srv/t/outer/inner/plain': content => 'plain' }
mount { '/srv/t/outer/inner': ensure => mounted, device => 'tmpfs', fstype => 'tmpfs', require => File['/srv/t/outer/inner'] }
file { '/srv/t/outer/inner': ensure => directory }
mount { '/srv/t/outer/': ensure => mounted, device => 'tmpfs', fstype => 'tmpfs' }

# A refresh remounts, or unmounts and mounts, whatever is mounted and is not swap.
file { '/srv/t/trigger': content => 'one' }
~> mount {
  '/srv/t/remounted': ensure => present;
  '/srv/t/cycled': ensure => mounted, remounts => false;
  '/srv/t/idle': ensure => present;
  '/srv/t/swap': ensure => present, fstype => 'swap';
  '/srv/t/ghost': ensure => present, device => 'tmpfs', fstype => 'tmpfs', options => 'noexec';
}
