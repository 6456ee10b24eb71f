notify { ['a', 'b', 'c', 'd', 'e']: }
@notify { 'v': }
'Notify[a]' -> Notify['b'] <~ Notify['c']
Notify['a'] -> Package <| |> -> Service <| |> ~> Notify['d']
Notify['e'] <- [Notify['a'], [Notify['a'], Notify['b']]] <- notify { 'f': before => Notify['a'] }
Notify['d'] -> Notify['v']
class k {}
include(k) -> Notify['e']
$x = (Notify['c'] -> Notify['e'])
notify { 'value': message => $x, require => [undef, [Notify['v']]], before => [], subscribe => undef }
