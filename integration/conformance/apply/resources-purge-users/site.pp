# Undeclared users go, but for those that are spared by number.
resources { 'user': purge => true, unless_system_user => 42000, unless_uid => [42002] }
resources { 'group': purge => false }
user { 'kept': name => 'tt-42001', ensure => present }
