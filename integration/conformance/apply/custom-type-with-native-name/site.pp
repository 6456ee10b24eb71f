# A module's own type, and a defined type, take the names of types that taut has natively.
file_line { 'motto': path => '/srv/motto', line => 'the only line' }

define host (String $ip) {
  file { "/srv/host-${title}": content => "${ip}\n" }
}
host { 'db': ip => '192.0.2.7' }
