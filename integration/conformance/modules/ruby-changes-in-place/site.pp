# A change that Ruby makes in place shows wherever Puppet has the same object, and nowhere that it has a copy.
$list = ['b', 'a']
$same = $list
$holder = { 'list' => $list, 'equal' => ['b', 'a'], 'empty' => [], 'text' => "t${list[0]}" }
$copies = [$list + [], $list[0, -1], $list - [], flatten($list), $list.filter |$x| { true }, $list.unique, Array($list.reverse_each), [*$list], pick($list)]
$empty = []
$also_empty = $empty
$hash = { 'z' => 1, 'a' => 2 }
$hashes = [$hash, $hash + {}, $hash - [], $hash.filter |$k, $v| { true }]
$text = "x${list[0]}"
notify { 'given before': message => $list }
inline_template(@(ERB))
  <% @list.sort!; @empty << 1; @holder['empty'] << 2; @holder['text'] << '!'; @text.upcase!; @hash.replace(@hash.sort.to_h) %>
  | ERB
notify { 'template': message => String([$list, $same, $holder, $copies, $empty, $also_empty, $text, $hashes]) }

# Puppet code that Ruby calls sees the change so far, and Ruby sees what a nested call did.
$seen_inside = change::push($list) || { $same.join('+') }
function through_puppet($given) { change::push($given) $given.size }
define local_change () {
  $local = ['local']
  [1].each |$_x| {
    $inner = [$local]
    notify { "local ${title}": message => [through_puppet($local), $inner] }
  }
}
local_change { 'one': }
notify { 'function':
  message => [$holder['list'], inline_template('<%= scope.call_function("change::push", [@list]).equal?(@same) %> <%= @holder["list"].size %>')],
}
notify { 'later in a nested call':
  message => inline_template('<% scope.call_function("with", []) { @empty << [] ; 1 }; @empty.last << 3 %>'),
}
notify { 'after that': message => String($also_empty) }

# A parameter is a copy of what it was given, shared with its variable and with the other titles of its declaration.
class seen (Array[String] $names = ['root']) { }
include seen
notify { 'legacy': message => [remember('ann', $empty), remember('bob'), $empty] }
define gathers (Array $items, Hash $options = $hash) {
  notify { "gathers ${title}": message => inline_template('<%= (@items << @title).join(",") %> <%= @options.delete("a") %>') }
}
$given = ['given']
gathers { ['one', 'two']: items => $given }
gathers { 'three': items => $given, options => { 'a' => 1, 'needs' => Class['seen'] } }
define last () { notify { 'last': message => [$given, $hash] } }
last { 'last': }

# Each lookup gives a copy.
class from_data (Array $list) { change::push($list) }
include from_data
change::push(lookup('list'))
notify { 'data': message => [$from_data::list, lookup('list'), lookup('from_data::list'), change::yaml(lookup('anchored'))] }

# YAML marks an object that occurs twice.
class passed ($value) { notify { 'passed': message => change::yaml($value) } }
$shared = { 'k' => 'v' }
$none = []
$repeats = { 'a' => $shared, 'b' => $shared, 'c' => { 'k' => 'v' }, 'd' => $none, 'e' => $none, 'f' => [], 'g' => [$text, $text] }
class { 'passed': value => $repeats }
notify { 'yaml': message => [change::yaml($repeats), to_yaml($repeats), change::yaml(change::twice())] }
