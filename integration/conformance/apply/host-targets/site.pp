# Repeated names, entries that move between files, and lines that are no entries.
host { 'localhost': ip => '::1', host_aliases => ['ip6-localhost', 'ip6-loopback'] }
host { 'mover': target => '/srv/t/hosts' }
host { 'twice': ensure => absent }
host { 'quiet': comment => '' }
host { 'undescribed': }
host { 'only': ensure => absent, target => '/srv/t/emptied' }
host { 'titled': name => 'named.example.test', ip => '192.0.2.010' }
sshkey {
  default: target => '/srv/t/known';
  'a': type => rsa, key => 'AAAAa';
  'b@ssh-ed25519': host_aliases => [];
  'b@ssh-rsa': ensure => absent;
  'port': name => '[d]:2222', type => 'ed25519-sk', key => 'AAAAd', host_aliases => 'dee';
}
sshkey { 'e': type => ed25519, key => 'AAAAe', target => '/srv/t/new' }
