class a {} class b {} class c {} class d {}
include a, b
include [c]
include('d')
notice 'x', 'y'; notice { a => 1 }
tag 'one', 'two'
$l = [1]
[2].each |$x| { notify { "n${x}": } }
if true { 1 } else { notice 2 }
notify { 'last': ; }
