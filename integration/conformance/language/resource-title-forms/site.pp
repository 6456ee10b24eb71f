file { '/a/': ; '/b//': path => '/c'; 'named': name => '/d'; '/': }
exec { 'e': name => '/bin/true'; '/bin/false': command => '/bin/false' }
package { 'p': name => 'q'; 'q2': name => 'q', provider => gem; 'r': name => 'r' }
tidy { '/tmp/x/': }
service { 's': name => 's' }
sshkey { 'host@ssh-rsa': key => 'k' }
notify { 'refs': require => [File['/a'], File['/a//'], File['/c'], Package['q'], Package['q2'], 'file[/a/]', Class['settings'], Stage['main']] }
notify { []: ; [['n1'], 'n2']: }
