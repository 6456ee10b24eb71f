define d($a = $b, $b = 'default b', Optional[String] $c = 'c', $before = undef) { notify { "n ${title}": message => [$a, $b, $c, $name, $require, $tag, $noop] } }
d { 'one': b => 'given', c => undef, name => 'other', require => Notify['x'], tag => 't', noop => true }
define must($m) { notify { "m ${title}": message => [$m] } }
must { 'undef': m => undef }
notify { 'x': }
notify { 'by name': require => D['other'] }
