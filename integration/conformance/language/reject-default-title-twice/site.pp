$titles = ['a', default]
notify { [$titles, default]: message => 'x' }
