# A function's name ignores case.
function site::netMask() { 24 }
notify { 'names': message => [site::netMask(), site::netmask(), upCase('a')] }

# A lambda may repeat a parameter.
notify { 'repeated': message => { 'k' => 'v' }.map |$_, $_| { $_ } }

# The type of a *rest parameter describes each argument unless it is Array itself.
type ArrayOfPorts = Array[Integer]
function lists(ArrayOfPorts *$all) { $all }
notify { 'rest': message => lists([80], [443, 8443]) }

[$a, [$b, $c]] = { 'a' => 1, ['b', 'c'] => { 'b' => 2, 'c' => 3 } }
notify { 'nested': message => [$a, $b, $c] }

notify { 'blocks': message => inline_epp('<%= { $n = 1 $n + 1 } %> <%= { "a" => 1, "b" => 2 }.keys %> <%= { "a" => 1 } %> <%= {} %>') }

$chained = Notify['names'] -> [Notify['rest'], Notify['rest']]
notify { 'chained': message => String($chained) }

Exec { * => { 'path' => '/bin' }, * => { 'cwd' => '/' } }
File { , mode => '0600' }
exec { 'true': }
file { '/a': }
