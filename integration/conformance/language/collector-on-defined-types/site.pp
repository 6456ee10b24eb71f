define d($v = 'default') { notify { "n ${title}": message => $v } }
@d { 'a': v => one; 'b': }
D <| v == 'default' |>
D <| v == one |> { noop => true, tag => late }
d { 'real': }
D <| v == 'default' and title == real |> -> Notify <| tag == late |>
define twice() { File <| |> { mode => '1' } }
twice { ['x', 'y']: }
file { '/f': }
