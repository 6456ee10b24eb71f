class a { notify { 'a1': } if true { return() } notify { 'a2': } }
define d() { notify { "${title}1": } [1].each |$x| { return() } notify { "${title}2": } }
class n { notify { 'n1': } next() notify { 'n2': } }
function first($l) { $l.each |$x| { if $x > 1 { return $x } } 'none' }
function early() { next('early') 'late' }
include a, n
d { 'd': }
notify { 'check 1': message => [first([1, 2, 3]), first([]), early(), [1, 2, 3].map |$x| { $x.then |$y| { if $y == 3 { break() } $y } }] }
