class p($a = 1) {}
class c inherits p {}
include c
class { 'p': a => 2 }
