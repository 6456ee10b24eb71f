notify { 'a':
  require => Resource['nope', 'x'] }
