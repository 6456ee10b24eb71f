$tags = [x, z]
@notify { 'a': tag => x; 'b': tag => y; 'c': tag => 'Z::q' }
Notify <| tag == $tags |>
