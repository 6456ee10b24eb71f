notify { 'types': message => [Integer[1], default, /a/] }
notify { 'nested': message => [[Notify['types']], ['x']] }
notify { 'hash': message => { Notify['types'] => [[Notify['types']]], 1 => 2 } }
