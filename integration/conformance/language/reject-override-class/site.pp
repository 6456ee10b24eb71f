class c($a = 1) {}
include c
Class['c'] { a => 2 }
