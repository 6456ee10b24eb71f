function where($key, $options, $context) {
  if $key == 'where' { $options['path'].regsubst('.*/data/', '') } else { $context.not_found }
}

['prompt', 'twice', 'old_booleans', 'steps', 'tagged', 'question', 'where'].each |$key| {
  notify { $key: message => lookup($key) }
}
notify { 'teams': message => lookup('teams', Array, 'unique') }
