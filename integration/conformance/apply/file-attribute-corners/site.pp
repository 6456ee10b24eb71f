# Lists of owners, set-id bits, checksums, backups and other attributes at their edges.
file { '/srv/t/any-owner': owner => ['daemon', 'bin'], group => ['daemon', 'bin'] }
file { '/srv/t/setuid-kept': content => "new\n" }
file { '/srv/t/setuid-chown': owner => 'daemon' }
file { '/srv/t/symbolic': content => "new\n", mode => 'g+w' }
file { '/srv/t/symbolic-dir': ensure => directory, mode => 'g+ws,o-rx' }
file { '/srv/t/setgid/dir': ensure => directory }
file { '/srv/t/setgid/dir-with-mode': ensure => directory, mode => '0755' }
file { '/srv/t/setgid/file': content => "x\n" }
file { '/srv/t/unreplaced-absent': ensure => absent, replace => false }
file { '/srv/t/unreplaced-dir': ensure => directory, replace => false, mode => '0600' }
file { '/srv/t/by-mtime': source => '/srv/source', checksum => mtime }
file { '/srv/t/newer': source => '/srv/source', checksum => mtime }
file { '/srv/t/by-md5': source => '/srv/source', checksum => md5 }
file { '/srv/t/pinned': ensure => file, source => '/srv/source', checksum => md5, checksum_value => md5("source\n") }
file { '/srv/t/pinned-wrong': ensure => file, source => '/srv/source', checksum => sha256, checksum_value => sha256('other') }
file { '/srv/t/pinned-same': ensure => file, source => '/srv/nothing', checksum => sha256, checksum_value => sha256("old\n") }
file { '/srv/t/pinned-no-ensure': source => '/srv/source', checksum => md5, checksum_value => md5("source\n") }
file { '/srv/t/when-creating': source => '/srv/source', source_permissions => use_when_creating }
file { '/srv/t/backup-true': content => "new\n", backup => true }
file { '/srv/t/dir-backed-up': ensure => file, force => true, backup => '.bak' }
file { '/srv/t/dir-with-content': ensure => directory, content => "ignored\n" }
file { '/srv/t/dir-owned': ensure => absent, owner => 'daemon' }
file { '/srv/t/source-beats-ensure': ensure => directory, source => '/srv/source' }
file { '/srv/t/absent-without-source': ensure => absent, source => '/srv/nothing' }
file { '/srv/t/after-absent': ensure => file, require => File['/srv/t/absent-without-source'] }
file { '/srv/t/empty-unvalidated': ensure => file, validate_cmd => '/bin/false' }
file { '/srv/t/empty-validated': content => '', validate_cmd => '/bin/false' }
file { '/srv/t/binary': content => Binary('AP8K') }
file { '/srv/t/../t/./cleaned': ensure => 'file' }
file { '/srv/t/false': ensure => false }
file { '/srv/t/no-target': ensure => link }
file { '/srv/t/present-with-target': ensure => present, target => '/srv/source' }
