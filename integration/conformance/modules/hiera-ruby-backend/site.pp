function before($key, $options, $context) {
  if $key != 'before' { $context.not_found }
  $context.cache('count', 10)
  [shelf::count($context), $context.cached_value('count')]
}

function after($key, $options, $context) {
  if $key != 'after' { $context.not_found }
  $first = shelf::count($context)
  $context.cache('count', $context.cached_value('count') + 10)
  [$first, shelf::count($context), $context.cached_entries.map |$pair| { $pair }]
}

['web::banner', 'db::port', 'context', 'before', 'after'].each |$key| {
  notify { $key: message => lookup($key, undef, undef, 'absent') }
}
