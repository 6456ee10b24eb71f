function show(*$a) { $a }
notify { 'check 1': message => [show(a => 1, b => 2), show(1, a => 2, 3, b => 4), [a => 1, b => 2, 3], show(1,), Struct[a => Integer] =~ Type] }
