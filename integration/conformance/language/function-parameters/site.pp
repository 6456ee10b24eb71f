function opt($a, $b = $a + 1, *$c) { [$a, $b, $c] }
function rest(Integer *$r = 7) { $r }
function arr(Array[Integer, 1] *$r) { $r }
function nothing() {}
function typed(Optional[String] $s = 'd') >> Any { $s }
notify { 'check 1': message => [opt(1), opt(1, 5, 6, [7]), rest(), rest(1, 2), arr(1, 2), nothing(), typed(undef), ::opt(2), opt(*[1, 2]), [1, 2].opt,
  with(1) |$a, $b = 2| >> Array { [$a, $b] }, with(1, 2, 3) |$a, *$b| { $b }] }
