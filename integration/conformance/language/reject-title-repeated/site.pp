notify { ['a',
 'a']: }
