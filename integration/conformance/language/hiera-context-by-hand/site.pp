function wrapper($key, $options, $context) {
  $inner = Puppet::LookupContext.new(undef)
  case $key {
    'file':  {
      $first = $context.cached_file_data($options['path']) |$text| { $text.upcase }
      [$first, $inner.cached_file_data($options['path']) |$text| { 'never called' }]
    }
    'inner': { $inner.interpolate('%{facts.kernel}') }
    default: { $inner.not_found }
  }
}

$context = Puppet::LookupContext.new('inventory')
$stored = $context.cache('rack', 'b4')
$context.cache_all({ 1 => 'one', undef => 'none' })
$context.cached_entries |$key, $value| { notify { "entry ${key}": message => $value } }
notify { 'cache':
  message => [
    $stored, $context.cached_value('rack'), $context.cache_has_key('row'), $context.cached_value(undef),
    $context.cached_entries.map |$pair| { $pair }, $context.module_name, "${context.environment_name}",
    Puppet::LookupContext.new('other').cache_has_key('rack'), $context.interpolate('plain'),
  ],
}
notify { 'during a lookup': message => [lookup('file'), lookup('inner'), lookup('none', undef, undef, 'absent')] }
