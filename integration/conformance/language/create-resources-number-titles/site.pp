define port ($label = $title) {
  notify { "port ${title}": message => [$title, $name, $label] }
}
create_resources('port', { 80 => {}, [443, '8443'] => { 'tag' => 'tls' }, 22 => { 'name' => 'ssh' } })
create_resources('notify', { 1 => {}, 2 => { 'name' => 'two' } })
notify { 'found': message => defined(Port['80']), require => Port['443'] }
