# A web server built from public modules alone. Everything listens on loopback.
class { 'apache':
  default_vhost => false,
  mpm_module    => 'event',
  servername    => 'web.example.test',
}

['shop', 'blog'].each |$site| {
  apache::vhost { "${site}.example.test":
    ip            => '127.0.0.1',
    port          => 8080,
    docroot       => "/srv/${site}",
    docroot_owner => 'deploy',
  }
  file { "/srv/${site}/index.html":
    content => "${site}\n",
    owner   => 'deploy',
  }
}

class { 'haproxy':
  global_options => { 'log' => '/dev/log local0' },
  merge_options  => true,
}
haproxy::listen { 'web':
  ipaddress        => '127.0.0.1',
  ports            => '8000',
  mode             => 'http',
  collect_exported => false,
}
haproxy::balancermember { 'web':
  listening_service => 'web',
  server_names      => 'apache',
  ipaddresses       => '127.0.0.1',
  ports             => '8080',
}

class { 'memcached':
  listen_ip  => '127.0.0.1',
  max_memory => 32,
}

class { 'ssh::server':
  storeconfigs_enabled => false,
  options              => {
    'ListenAddress'          => '127.0.0.1',
    'PasswordAuthentication' => 'no',
  },
}

logrotate::rule { 'sites':
  path         => '/srv/*/log/*.log',
  rotate       => '7',
  rotate_every => 'day',
  missingok    => true,
}

group { 'staff-web': gid => 4200 }
$people = { 'deploy' => 4201, 'editor' => 4202 }
$people.each |$name, $uid| {
  user { $name:
    ensure         => present,
    uid            => $uid,
    gid            => 'staff-web',
    groups         => ['adm'],
    home           => "/home/${name}",
    managehome     => true,
    shell          => '/bin/bash',
    password       => Sensitive('$6$salt$notarealhash'),
    purge_ssh_keys => true,
  }
  ssh_authorized_key { "${name}@example.test":
    user => $name,
    type => 'ssh-ed25519',
    key  => 'AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA',
  }
}
