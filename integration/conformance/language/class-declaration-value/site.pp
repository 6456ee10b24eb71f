# A class declaration yields references to resources of the type Class, which can be chained and required.
class motd { }
class motd::banner { }
class ntp { }
define show ($what) { notify { $title: message => String($what) } }
$one = class { 'motd': }
$two = class { ['::Motd::Banner', 'ntp']: }
notify { 'values': message => [String($one), "${two}", $one[0] == Class['motd'], $one[0] =~ Type[Resource], $one[0] =~ Type[Class]] }
notify { 'after': require => $two }
show { 'passed': what => $one }
$one -> Notify['values']
notify { 'defined': message => defined($one[0]) }
