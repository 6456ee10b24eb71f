define member($port = 80) { notify { "member ${title}": message => $port } }
@@member { 'a': tag => [x, y]; 'b': port => 81; 'c': }
@@notify { 'n': message => Sensitive('s'), require => Notify['missing'] }
@notify { 'virtual': }
Member <<| tag == x |>> { port => 90 } -> notify { 'after': }
realize Member['b']
@@host { 'h': ip => '10.0.0.1' }
Host <| |>
Notify <<| title == 'virtual' |>>
