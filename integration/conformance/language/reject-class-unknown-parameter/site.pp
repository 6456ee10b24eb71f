class a {}
class { 'a':
  b => 1 }
