define d($r) { notify { $title: message => ["${r}", $r =~ Type[Resource], $r =~ Type] } }
class foo::bar {}
include foo::bar
file { '/a': }
d { 'file': r => File['/a']; 'class': r => Class['foo::bar']; 'list': r => [[File['/a']], 'x']; 'hash': r => { k => File['/a'] } }
notify { 'plain': message => "${File['/a']} ${Class['foo::bar']}" }
