# Under strict = error, Puppet 8 forgives an unset variable in a path, and one that has a default.
notify { 'text': message => lookup('text', { 'default_values_hash' => { 'given' => 'default' } }) }
