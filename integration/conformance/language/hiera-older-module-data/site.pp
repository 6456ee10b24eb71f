notify { 'x': message => [lookup('four::a', Array, 'unique'), lookup('four::b'), lookup('func::a'), lookup('three::a', undef, undef, 'absent')] }
