$port = '8080'
notify { 'sum': message => $port + 1 }
notify { 'others': message => [-$port, 2 * '1.5', ['a', 'b']['1'], ['a', 'b']['0', '1']] }
