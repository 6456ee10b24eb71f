define d($a = 'default') { notify { "n ${title}": message => [$a] } }
create_resources('D', { 'x' => { a => undef }, ['y', 'z'] => {} }, { a => 'shared' })
create_resources('@@::d', { 'e' => {} })
create_resources(notify, {})
