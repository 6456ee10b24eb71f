# Needs no root: everything is under /tmp/taut-demo.
$dir = '/tmp/taut-demo'

file { $dir:
  ensure => directory,
}

file { "${dir}/app.conf":
  content => "greeting = hello from ${facts['os']['name']}\n",
  mode    => '0644',
}

exec { 'reload app':
  command     => "/bin/date >>${dir}/reloads.log",
  refreshonly => true,
  subscribe   => File["${dir}/app.conf"],
}
