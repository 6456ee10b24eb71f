$r = notify { ['a', 'b']: }
$c = class { 'k': }
class k {}
$d = Notify { withpath => true }
$o = Notify['a'] { message => 'm' }
$i = include(k)
$v = @notify { 'v': }
Notify { 'typed': }
Resource[Notify] { 'resource': }
notify { 'check 1': message => String([$r, $c.length, $d, $o, $i, $v]) }
