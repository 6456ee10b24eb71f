if 'abc' =~ /(b)/ {
  $inner = $1
  if 'x' =~ /(y)/ { } else { $kept = $1 }
  $lambda = [1].map |$v| { $r = 'q' =~ /(q)/; $1 }
  $after = $1
}
$outside = $1
$m = 'top' =~ /(o)/
function peek() { $1 }
class peeks { $seen = $1 }
include peeks
notify { 'check 1': message => [$inner, $kept, $lambda, $after, $outside, $1, peek(), $peeks::seen, $2] }
