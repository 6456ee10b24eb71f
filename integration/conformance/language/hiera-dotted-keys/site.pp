$keys = ['users.ann.uid', 'users.ann.groups.0', 'users.ann.groups.5', 'users.ann.groups.-1', 'users."b.c".uid', "users.'b.c'", 'users.7', 'users.8',
  'users."8"', 'users.nobody', 'users.nobody.more', 'users.zed', 'with.dot', '"with.dot"', 'users. ann .uid', 'copy.1', 'text', 'lookup_options',
  'lookup_options.merged']
$keys.each |$key| { notify { $key: message => [lookup($key, undef, undef, 'absent')] } }
notify { 'merged first, then dug': message => lookup('users.zed.uid', Integer, 'deep') }
