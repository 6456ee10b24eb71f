class mail {
  file { 'config': path => "${::root}/mail.conf", content => "listen 25\n" }
  exec { 'announce': command => "/bin/echo mail >>${::root}/log", refreshonly => true, subscribe => File['config'] }

  file { 'banner': path => "${::root}/motd", mode => '0640' }
}
