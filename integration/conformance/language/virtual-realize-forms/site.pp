@file { 'named': path => '/p'; '/q': alias => 'q' }
@notify { ['a', 'b', 'c']: }
realize(File['/p'], File['q'], [[Notify['a']], Notify['b', 'a']], 'Notify[c]')
realize([])
