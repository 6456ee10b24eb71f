notify { 'a':
  require => 'b' }
