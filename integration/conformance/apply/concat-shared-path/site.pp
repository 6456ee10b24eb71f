# A file resource on a concat's path gives it its attributes, and the subscribers of both hear of a change.
concat_file { 'first': path => '/srv/t/first', mode => '0600' }
file { '/srv/t/first': content => 'overruled' }

file { '/srv/t/second': ensure => file, mode => '0640', require => Exec['prepare'] }
concat_file { 'second': path => '/srv/t/second', mode => '0600' }
exec { 'prepare': command => '/bin/sh -c "ls /srv/t/second >/srv/t/prepared 2>&1; true"', creates => '/srv/t/prepared' }

['first', 'second'].each |$name| {
  concat_fragment { $name: target => $name, content => "${name}\n" }
}
exec { '/bin/cp /srv/t/first /srv/t/first.copy': refreshonly => true, subscribe => Concat_file['first'] }
exec { '/bin/cp /srv/t/second /srv/t/second.copy': refreshonly => true, subscribe => File['/srv/t/second'] }

file { '/srv/t/gone': ensure => absent }
concat_file { '/srv/t/gone': ensure => absent }
File { ignore => '.git' }
file { '/srv/t/third': ensure => present, links => manage }
concat_file { '/srv/t/third': }
concat_fragment { 'third': target => '/srv/t/third', content => "third\n" }
