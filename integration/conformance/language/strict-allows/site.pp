# None of this is doubtful, however strict Puppet is.
$key = 'a'
notify { 'keys': message => { 'a' => 1, 'A' => 2, $key => 3, "${key}" => 4, 1 => 5, 1.0 => 6, '1' => 7, ('1') => 8 }.values }
notify { 'joins': message => [[1] + '2', [1] << '2', ['2'] - '2', { 'a' => 1 } - 'a', Integer('2') + 1] }
notify { 'variables': message => "${1}|${module_name}|${caller_module_name}|${getvar('absent')}|${defined('$absent')}|${facts['absent']}" }
