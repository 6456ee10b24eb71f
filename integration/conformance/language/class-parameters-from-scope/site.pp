class params { $port = 80 }
class a($port = $params::port, $derived = "${title}:${name}:${port}:${module_name}") inherits params { notify { 'a': message => [$port, $derived] } }
class b($y = 1, $x = $b::y) { notify { 'b': message => [$x, $y] } }
class c($l = [1].map |$v| { $w = $v; $w }, $m = 'ab' =~ /(a)/, $n = $1) { notify { 'c': message => [$l, $m, $n] } }
include a, b, c
class { 'd': name => 'Other', tag => t, require => Class['a'] }
class d { notify { 'd': message => [$name, $title, $tag, $require] } }
