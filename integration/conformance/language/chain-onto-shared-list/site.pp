# An arrow appends to the very array that an attribute holds, so all that share the array get the edge.
notify { ['first', 'x1', 'x2', 'x3', 'x4', 'x5', 'x6', 'x7', 'x8', 'x9']: }

notify { ['title-a', 'title-b']: before => [Notify['first']], notify => Notify['first'] }
Notify['title-a'] -> Notify['x1']
Notify['title-a'] ~> Notify['x1']
Notify['title-b'] -> Notify['x2']

notify { default: notify => []; 'body-a': ; 'body-b': ; 'body-c': notify => [] }
Notify['body-a'] ~> Notify['x3']

class defaults {
  Notify { before => [Notify['first']] }
  notify { 'default-a': }
  notify { 'default-b': }
}
include defaults
Notify['default-a'] -> Notify['x4']

$list = [Notify['first']]
notify { 'variable-a': before => $list }
notify { 'variable-b': before => $list }
Notify['variable-a'] -> Notify['x5']

notify { ['splat-a', 'splat-b']: * => { before => $list } }
Notify['splat-a'] -> Notify['x6']

create_resources('notify', { 'created-a' => {}, 'created-b' => {} }, { before => $list })
Notify['created-a'] -> Notify['x7']

notify { ['collected-a', 'collected-b']: tag => 'set' }
Notify <| tag == 'set' |> { before => [Notify['first']] }
Notify['collected-a'] -> Notify['x8']

notify { ['added-a', 'added-b']: tag => 'add', before => [Notify['first']] }
Notify <| tag == 'add' |> { before +> [Notify['x1']] }
Notify['added-a'] -> Notify['x9']

notify { ['overridden-a', 'overridden-b']: }
Notify['overridden-a', 'overridden-b'] { before => [Notify['first']] }
Notify['overridden-a'] -> Notify['x9']

class one {}
class two {}
class { ['one', 'two']: before => [Notify['first']] }
Class['one'] -> Notify['x1']

class needed {}
define needs { if $title == 'a' { require needed } }
needs { ['a', 'b']: require => [Notify['first']] }
