# Keys are written with their user's rights.
Ssh_authorized_key { type => 'ssh-rsa' }
ssh_authorized_key {
  'through a link': user => 'tt-linked', key => 'AAAAl';
  'two words': user => 'tt-plain', key => 'AAAAa', options => ['from="a b"', 'no-pty'];
  'stripped': user => 'tt-plain', key => 'AAAAb';
  'mover': user => 'tt-plain', key => 'AAAAd', target => '/srv/t/plain/.ssh/more';
  'in place': user => 'tt-plain', key => 'AAAAo', target => '/etc/tt-keys/own', type => 'ssh-rsa-cert-v01@openssh.com';
  'not allowed': user => 'tt-linked', key => 'AAAAn', target => '/etc/tt-keys/refused';
  'planted': user => 'tt-planted', key => 'AAAAp';
  'nobody there': user => 'tt-missing', key => 'AAAAm';
  'absent anyway': user => 'tt-missing', ensure => absent;
}
