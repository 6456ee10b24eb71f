$a = true and 'x' ? { 'x' => false, default => true }
$b = 1 ? { 1 => [5, 6] }[1]
$c = 1 ? { 1 => 5 } + 1
$d = 2 ? 2 => 'bare'
notify { 'check 1': message => [$a, $b, $c, $d] }
