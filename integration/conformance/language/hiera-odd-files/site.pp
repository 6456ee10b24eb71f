$one = 'c'
notify { 'x': message => [lookup('key'), lookup('key', Array, 'unique'), lookup('urls')] }
