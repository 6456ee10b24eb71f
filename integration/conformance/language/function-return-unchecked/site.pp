# The declared result is checked only when the body ends by itself, or by next().
function direct($x) >> String { return $x }
function from_block($list) >> String {
  $list.each |$item| { return($item) }
  'empty'
}
notify { 'results': message => [direct(17), from_block([true]), from_block([]), direct(undef)] }
