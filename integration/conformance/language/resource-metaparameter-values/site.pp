notify { 'a': tag => [1, 'A', true, undef, 'x::y'], alias => [b, c], schedule => undef, audit => all, noop => 'false' }
notify { 'd': require => [Notify['b'], Notify['c']], before => Class['k'], subscribe => 'Class[K]', notify => Resource['class', 'k'] }
class k {}
include k
notify { 'Ünï': ; 'a b': ; 'x::Y::': }
