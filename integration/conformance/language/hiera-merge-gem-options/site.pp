[
  { 'unpack_arrays' => ',' },
  { 'extend_existing_arrays' => true },
  { 'preserve_unmergeables' => true },
  { 'overwrite_arrays' => true, 'no_such_option' => true },
  { 'knockout_prefix' => '--' },
].each |$options| {
  notify { $options.keys[0]: message => lookup('tree', Hash, { 'strategy' => 'unconstrained_deep' } + $options) }
}
notify { 'unset': message => lookup('unset', Hash, 'deep') }
notify { 'the first pattern counts, even with no options': message => lookup('twice') }
notify { 'quoted': message => lookup('"lookup_options"').keys }
