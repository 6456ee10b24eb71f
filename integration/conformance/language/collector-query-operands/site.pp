$attr = 'owner'
$h = { k => 'B' }
@file { '/a': owner => a, mode => 1, force => true, require => Notify['n']; '/b': owner => b; '/c': owner => [c, d]; '/d': tag => [x, y]; '/e': owner => e; '/f': }
notify { 'n': }
File <| $attr == $h['k'] |> { group +> variable }
File <| mode == 1 and force == true |> { group +> literals }
File <| require == Notify['n'] |> { group +> reference }
File <| 'owner' == "${'d'}" |> { group +> quoted }
File <| tag == $h.keys[0] or (title == '/E') |> { group +> grouped }
