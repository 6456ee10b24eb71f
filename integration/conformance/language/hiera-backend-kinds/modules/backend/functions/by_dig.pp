function backend::by_dig(Array $segments, Hash $options, Puppet::LookupContext $context) {
  if $segments[0] != 'dug' { $context.not_found() }
  [$segments, $options]
}
