notify { 'a': } { message => 'lost' }
