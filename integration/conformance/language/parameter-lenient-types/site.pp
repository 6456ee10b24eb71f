# A parameter that is given by name is checked less strictly than =~ would.
type Pair = Array[Any, 2, 2]
type Anything = Optional
class lenient (
  Optional $bare = 25,
  Array[Any, 2] $short = ['a'],
  Pair $long = [1, 2, 3],
  Anything $aliased = {},
  Collection[3] $collection = {},
  Optional[Array[Any, 0, 1]] $optional = [1, 2],
  Variant[Integer, Array[Any, 3]] $variant = ['a'],
  Array[Array[Any, 1]] $nested = [[]],
  Array[Optional] $elements = ['a', undef],
  Hash[String, Array[Any, 2]] $values = { 'a' => [1] },
  Struct[{ a => Optional, Optional[b] => Integer }] $members = { 'a' => 'x' },
  Tuple[String, Pair] $slots = ['a', [1]],
  NotUndef[Pair] $present = [1],
) { }
include lenient
define entry (Optional $targets = undef) { }
entry { 'root': targets => ['ann', 'bob'] }
notify { 'template': message => inline_epp('<%- | Optional $a, Array[Any, 2] $b | -%><%= $a %> <%= $b %>', { a => 1, b => [2] }) }
notify { 'operator': message => [25 =~ Optional, ['a'] =~ Array[Any, 2]] }
