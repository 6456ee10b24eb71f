# Changing each property, and the ways to fail. An "ok-" file appears only if its account succeeded.
$users = {
  'tt-changed'       => {
    uid => 4221, gid => 4211, groups => [], membership => inclusive, comment => '', home => '/srv/t/new',
    managehome => true, expiry => absent, password => Sensitive('!locked'),
    password_min_age => 1, password_max_age => -1, password_warn_days => '3',
  },
  'tt-wiped'         => { ensure => absent, managehome => true },
  'tt-either'        => { gid => ['tt-one', 'tt-two'] },
  'tt-own-group'     => { uid => 4205 },
  'tt-twin'          => { uid => 4205, gid => 'tt-one', allowdupe => true, comment => 'Zoë, Room 1' },
  'tt-clash'         => { uid => 4205 },
  'tt-unsaid'        => { managehome => true },
  'tt-by-number'     => { uid => 4206, gid => 4213, groups => ['tt-late'] },
  'tt-no-shell'      => { uid => 4207, shell => '/bin/tt-missing' },
  'tt-no-group'      => { uid => 4208, groups => ['tt-missing'] },
  'tt-bad-change'    => { comment => 'Made', shell => '/bin/tt-missing', groups => ['tt-two'] },
}
$users.each |$name, $attributes| {
  user { $name: * => $attributes }
  -> file { "/srv/t/ok-${name}": ensure => file }
}
group { 'tt-numbered': gid => 4213 }
group { 'tt-late': gid => '4214' }
group { 'tt-twin-group': gid => 4210, allowdupe => true }
file { '/srv/t/owned': ensure => file, owner => 'tt-by-number', group => 'tt-late' }
