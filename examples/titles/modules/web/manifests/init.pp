class web {
  file { 'config': path => "${::root}/web.conf", content => "listen 80\n" }
  exec { 'announce': command => "/bin/echo web >>${::root}/log", refreshonly => true, subscribe => File['config'] }

  file { "${::root}/motd": content => "Welcome.\n" }
}
