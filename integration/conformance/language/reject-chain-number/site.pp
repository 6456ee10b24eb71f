notify { 'a': }
  -> 1
