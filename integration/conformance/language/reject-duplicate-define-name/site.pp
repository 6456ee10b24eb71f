define d() {}
d { 'a': name => 'x' }
d { 'b': name => 'x' }
