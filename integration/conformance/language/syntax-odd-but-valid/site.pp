$a = if false { 1 }
$b = case 1 { 2: { 3 } }
$c = unless false { 4 } else { 5 }
$d = [if true { 6 }, case 1 { default: { 7 } }]
$e = { 'k' => if true { 8 } }
$f = (1)
(2).each |$x| { notice($x) }
$g = - - 1
$h = !!'a'
$i = 1 -1
$j = [1 , -1]
$k = 'a' ? { /a/ => $0 }
$l = 4 /2
$m = [1,2] [0].each |$x| { notice($x) }
$n = $m[-1,]
$o = Integer [1].each |$x| { notice($x) }
$p = { a => 1, a => 2 }
$q = 'multi
line\
' $r = "line\
joined \q \u00e9 \u{1F600} \u12"
notify { 'check 1': message => [$a, $b, $c, $d, $e, $f, $g, $h, $i, $j, $k, $l, $m, $n, $o, $p, $q, $r] }
