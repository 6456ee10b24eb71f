notify { 'kinds': message => { String => 'a', -1 => 'b', String => 'c' }.values }
