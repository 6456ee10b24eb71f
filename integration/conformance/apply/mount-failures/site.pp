# An entry stays though its mount fails, and a file system that is in use keeps the entry that it had.
mount { '/srv/t/no-directory': ensure => mounted, device => 'tmpfs', fstype => 'tmpfs' }
mount { '/srv/t/no-device': ensure => mounted, device => '/dev/missing', fstype => 'ext4' }
mount { '/srv/t/nofail': ensure => mounted, device => '/dev/missing', fstype => 'ext4', options => 'nofail' }
file { ['/srv/t/no-device/skipped', '/srv/t/nofail/skipped']: content => 'on the bare directory' }
mount { '/srv/t/busy': ensure => unmounted, options => 'noexec' }
mount { '/srv/t/busy-ghost': ensure => absent }
mount { '/srv/t/incomplete': ensure => present, fstype => 'tmpfs' }
