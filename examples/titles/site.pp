$root = '/tmp/taut-titles'

file { $root: ensure => directory }

include web, mail
