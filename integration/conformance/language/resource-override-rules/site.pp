File { mode => '0644' }
file { '/default': ; '/undef': mode => undef; '/own': owner => a }
File['/default'] { mode => '0600' }
File['/own'] { group => g, * => { backup => false } }
File['/later'] { owner => late }
File['/a', '/b'] { group => both }
file { ['/later', '/a', '/b']: }
class p { file { '/p': require => File['/a'], owner => p, tag => one } }
class c inherits p { File['/p'] { require +> File['/b'], owner => undef, group +> new, tag +> two } }
class g inherits c { File['/p'] { owner => g } }
include g
