function backend::by_key(Variant[String, Numeric] $key, Hash $options, Puppet::LookupContext $context) {
  $context.explain || { 'only when explaining' }
  case $key {
    'shared': { [$options['uri']] }
    'raw': { '%{kernel}' }
    'cooked': { $context.interpolate(['%{kernel}', "%{lookup('plain')}", $options['origin']]) }
    'names': { ["${$context.environment_name}", $context.module_name] }
    'nothing': { undef }
    /^count/: {
      unless $context.cache_has_key('n') { $context.cache_all({ 'n' => 0, 'other' => true }) }
      $context.cache('n', $context.cached_value('n') + 1)
    }
    'entries': { $context.cached_entries.map |$pair| { $pair } }
    default: { $context.not_found }
  }
}
