$a = [1, 2, 3]
notify { 'check 1': message => [1 + 2 * 3, 1 << 2 + 1, 1 == 1 ? { true => 'y', default => 'n' }, !true == false, -$a[0], - 1 - -1,
  true or false and false, 'a' in ['a'] == true, 1 < 2 ? { default => 'd' }, 2 * 3 % 4, !'a' in ['b'], -2.abs, $a.length / 3, $a[2] / 3 / 1] }
