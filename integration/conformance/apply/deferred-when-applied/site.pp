# Each value reads a file that only this run makes.
exec { '/bin/sh -c "printf token >/srv/token"': creates => '/srv/token' }
$token = Deferred('file', ['/srv/token'])

# The directory comes first by an automatic requirement, which the uncomputed value does not hide.
file { '/srv/app/app.conf': content => $token, mode => Deferred('sprintf', ['0%d', 640]) }
~> exec { 'refreshed': command => '/bin/echo refreshed >>/srv/log', refreshonly => true }
file { '/srv/app': ensure => directory }

# Manifest order alone is enough, even between two plain files.
file { '/srv/first': content => "first\n" }
file { '/srv/second': content => Deferred('upcase', [Deferred('file', ['/srv/first'])]) }

file { '/srv/lines': ensure => file }
file_line { 'token': path => '/srv/lines', line => Deferred('sprintf', ['token=%s', $token]) }
host { 'app': ip => '192.0.2.1', comment => $token, target => '/srv/hosts' }
user { 'ann': ensure => present, comment => $token }
exec { 'in a directory': command => '/usr/bin/touch made', creates => '/srv/app/made', environment => Deferred('sprintf', ['T=%s', $token]), cwd => '/srv/app' }
file { '/srv/skipped': content => $token, noop => true }

# Nothing ever computes the parameters of a class or a defined type.
define holder ($value) {}
holder { 'unused': value => Deferred('fail', ['never called']) }
