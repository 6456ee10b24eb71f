notify { 'check 1': message => [environment::f(), top(), 1 =~ Environment::T, 1 =~ Plain] }
