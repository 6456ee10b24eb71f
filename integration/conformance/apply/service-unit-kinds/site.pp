# Aliases, instances, timers, static units and init scripts, and drop-ins.
service { 'tt-alias': ensure => running }
service { ['tt-linked', 'tt-instance@a', 'tt-clock.timer', 'tt-sysv']: ensure => running, enable => true }
service { 'tt-static': ensure => running, enable => false }

exec { '/bin/systemctl daemon-reload': refreshonly => true, before => Service['tt-dropped'] }
file { '/etc/systemd/system/tt-dropped.service.d': ensure => directory }
file { '/etc/systemd/system/tt-dropped.service.d/more.conf':
  content => "[Service]\nExecStartPre=/bin/sh -c 'echo drop-in >>/srv/t/tt-dropped.starts'\n",
  notify  => [Exec['/bin/systemctl daemon-reload'], Service['tt-dropped']],
}
service { 'tt-dropped': ensure => running }
