# links => follow with each kind of change, links as sources, and a tree of links.
file { '/srv/t/content': links => follow, content => "new\n", mode => '0640' }
file { '/srv/t/same': links => follow, content => "old\n", owner => 'daemon' }
file { '/srv/t/absent': links => follow, ensure => absent }
file { '/srv/t/dir': links => follow, ensure => directory, mode => '0700' }
file { '/srv/t/dangling-content': links => follow, content => "new\n" }
file { '/srv/t/dangling-unreplaced': ensure => link, target => 'real', replace => false }
file { '/srv/t/dir-unreplaced': ensure => directory, replace => false, owner => 'daemon' }
file { '/srv/t/backed-up': content => "new\n", backup => '.bak' }
file { '/srv/t/present': ensure => present, content => "new\n" }
file { '/srv/t/content-only': content => "old\n" }
file { '/srv/t/retarget': target => 'real' }
file { '/srv/t/copied-link': source => '/srv/t/src/to-a' }
file { '/srv/t/copied-link-as-file': ensure => file, source => '/srv/t/src/to-a' }
file { '/srv/t/copied-through': source => '/srv/t/src/to-a', links => follow }
file { '/srv/t/tree-of-links': source => '/srv/t/src', recurse => true }
file { '/srv/t/tree-through': source => '/srv/t/src', recurse => true, links => follow }
file { '/srv/t/farm': ensure => link, target => '/srv/t/real', recurse => true }
file { '/srv/t/follow-tree': recurse => true, links => follow, group => 'bin' }
