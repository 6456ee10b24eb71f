# A type written with the Resource API: two namevars, canonical values, a secret, a failure and a purge.
ledger { 'sales/first': text => 'ONE', secret => Sensitive('hunter2') }
~> exec { '/bin/echo refreshed >>/srv/log': refreshonly => true }
ledger { 'second': book => 'sales', text => 'two' }
ledger { 'costs/second': text => 'changed' }
ledger { 'costs/gone': ensure => absent }
ledger { 'costs/bad': text => 'refused' } -> file { '/srv/skipped': ensure => file }
ledger { 'costs/after': text => 'after' }
file { '/srv/ledger': ensure => directory }
resources { 'ledger': purge => true }

ledger { 'late/token': text => Deferred('upcase', ['Token']) }
