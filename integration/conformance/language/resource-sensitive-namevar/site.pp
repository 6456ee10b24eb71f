notify { 'n': name => Sensitive('s') }
exec { 'e': command => Sensitive('/bin/secret') }
define d(Sensitive $s, $l) { notify { $title: message => $s } }
d { 'x': s => Sensitive('v'), l => [Sensitive('w')] }
file { '/f': content => Sensitive(undef) }
