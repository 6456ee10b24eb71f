class holder { $inner = 'inside' }
include holder
$here = 'top'
$template = '%{::kernel}!'
['empty', 'unclosed', 'spaces', 'collections', 'percent', 'percent_twice', 'scoped', 'from_variable', 'alias_missing', 'alias_undef', 'Debian',
  '%{osfamily}', 'keys', 'symbols.key'].each |$key| {
  notify { $key: message => [lookup($key, undef, undef, 'absent')] }
}
notify { 'overridden':
  message => lookup('overridden', { override => { here => 'over', map => 'mapped' }, default_values_hash => { extra => 'fallback', here => 'unused' } }),
}
with('local') |$here| { notify { 'in a lambda': message => lookup('keys') } }
