function backend::wrapped(Hash $options, Puppet::LookupContext $context) {
  yaml_data({ path => $options['path'] }, $context) + { 'size' => $context.cached_file_data("${options['path']}.note") |$text| { $text.length } }
}
