# A write gives every entry tabs and leaves other lines. Of two entries with one name the last is managed,
# and mount reads the first.
mount { '/srv/t/with space': ensure => mounted, options => 'noexec' }
mount { '/srv/t/slash': ensure => mounted }
mount { '/srv/t/crlf/': ensure => mounted, device => 'tmpfs', options => 'nodev', dump => '0', pass => 0 }
mount { '/srv/t/twice': ensure => mounted, options => 'noexec' }
mount { '/srv/t/noted': ensure => defined, atboot => yes, blockdevice => '-' }
mount { '/srv/t/bound': ensure => mounted, device => '/srv/t/the source', fstype => 'none', options => 'bind,nosuid' }
mount { 'by name': ensure => mounted, name => '/srv/t/renamed//', device => 'none', fstype => 'tmpfs', dump => 1, pass => 2 }
mount { 'none': ensure => present, device => '/swapfile', fstype => 'swap', options => 'sw,pri=1' }
mount { '/srv/t/moved': ensure => present, target => '/srv/t/other.tab' }
mount { '/srv/t/new': ensure => unmounted, device => 'filer:/export', fstype => 'nfs', target => '/srv/t/new.tab' }
mount { '/srv/t/added': ensure => present, device => 'tmpfs', fstype => 'tmpfs', target => '/srv/t/unended.tab' }
mount { '/boot/efi': }
