['shared', 'raw', 'cooked', 'names', 'nothing', 'count1', 'count2', 'count1', 'dug', 'dug.a.2."b.c"', 'plain', 'size', 'none'].each |$i, $key| {
  notify { "${i} ${key}": message => [lookup($key, undef, undef, 'absent')] }
}
notify { 'merged': message => lookup('shared', Array, 'unique') }
