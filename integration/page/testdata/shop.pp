# The node in the README's picture. Its migration fails, since there is no such program.

class base {
  file { '/etc/motd': content => "Managed by taut\n" }
  host { 'db.example.com': ip => '192.0.2.10' }
}

class database {
  file { '/etc/shop': ensure => directory }
  -> file { '/etc/shop/db.conf': content => "host = db.example.com\n" }
  -> exec { 'migrate': command => '/usr/local/bin/shop-migrate' }
}

class shop {
  file { '/etc/shop/app.conf': content => "listen = 8080\n" }
  ~> service { 'shop': ensure => running }
}

class proxy {
  service { 'proxy': ensure => running }
}

include base, database, shop, proxy

Class['database'] -> Class['shop'] -> Class['proxy']
