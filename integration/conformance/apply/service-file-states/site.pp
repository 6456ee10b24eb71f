# Each state that `systemctl is-enabled` gives, with each value of enable. service-states has the plain ones.
$states = [
  'static', 'indirect', 'generated', 'transient', 'alias', 'linked', 'masked-runtime', 'enabled-runtime',
  'bad', 'dangling', 'missing',
]
$states.each |$state| {
  [true, false, 'mask'].each |$enable| {
    $unit = "tt-${state}-${enable}"
    service { $unit: enable => $enable } -> file { "/srv/t/${unit}.passed": ensure => file }
    Service[$unit] ~> exec { "/bin/touch /srv/t/${unit}.changed": refreshonly => true }
  }
}

# What a removed package leaves: a link to its unit, and its init script.
service { 'tt-removed': enable => false }
