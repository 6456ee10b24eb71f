# Puppet reloads systemd before every start. Here each start needs that, though the unit's own file is unchanged.
file { '/srv/t/wanted': content => "tt-generated\n" }
-> service { 'tt-generated': ensure => running }

file { '/etc/systemd/system/tt-needed.service':
  content => "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/touch /srv/t/new\n",
}
-> service { 'tt-needy': ensure => running }

# Units of other kinds, and starts that are skipped or do not last.
service { ['tt-listener.socket', 'srv-t-volume.mount', 'tt-all.target', 'tt-a+b', 'tt-local']: ensure => running, enable => true }
service { ['tt-once', 'tt-skipped', 'tt-unneeded']: ensure => running }
-> file { '/srv/t/after': ensure => file }
