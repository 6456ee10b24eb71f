notify { 'a':
  stage => main }
