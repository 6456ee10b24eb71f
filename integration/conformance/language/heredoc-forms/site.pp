$x = 'v'
$two = [@(A), @("B"/)]
  first $x \t
  | A
    second $x\t\$x \u{41}\
  joined
  |- B
$empty = @(E)
E
$trimmed = @(E)
-E
$spaces = @( "the end" : text /t )
	tab\t\n ${x} \$x \\
	| the end
$less = @(L)
    four
  two

    | L
$suffix = @(END)
one
this is the END
$call = upcase(@(C)).length
abc
C
$multi = @("M")
  a ${[1,
  2].join('+')} b
  "quoted" 'too'
  | M
notify { 'check 1': message => [$two, $empty, $trimmed, $spaces, $less, $suffix, $call, $multi] }
