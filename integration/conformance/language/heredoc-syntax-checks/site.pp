$a = @(J:json)
{"a": [1, 2]}
J
$b = @(B:base64)
aGVs
bG8=
B
$c = @(P:pp)
notice(1)
P
$d = @(X:my+unknown)
{{{
X
notify { 'check 1': message => [$a, $b, $c, $d] }
