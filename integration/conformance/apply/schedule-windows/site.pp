# A resource outside its schedule is skipped, and holds nothing back. Periods carry over between runs.
schedule { 'always': range => ['0 - 12', '12 - 0'], weekday => [0, 1, 2, 'Wed', 'thurs', 'Friday', '6'] }
exec {
  '/bin/echo run >>/srv/t/always': schedule => 'always';
  '/bin/echo run >>/srv/t/daily': schedule => 'daily';
  '/bin/echo run >>/srv/t/puppet': schedule => 'puppet';
}
file { '/srv/t/never': ensure => file, schedule => 'never' }
-> file { '/srv/t/after': ensure => file }
