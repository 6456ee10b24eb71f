$a = { 'a' => undef,
}['a'][
  1]
