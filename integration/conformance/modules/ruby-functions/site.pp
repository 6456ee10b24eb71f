$where = 'top'
Exec { path => '/bin' }
class user ($second, $third = 'default') {
  $where = 'class'
  [
    demo::forms([1, [2, [3]]]),
    demo::forms('a'),
    demo::forms('a', 22, undef, default) |$word| { inline_template('<%= @word * 2 %>') },
    demo::scoped('where'),
    demo::scoped('title'),
    demo::until_break() |$n| { if $n > 2 { break() } same($n) },
    same(Sensitive('x'))['value'].unwrap,
    same(9223372036854775807, 1.5e300),
    same(/a\/b/),
    old_inspect(undef, /a/, [undef, { 'a' => undef }]),
    old_statement('direct'),
    [lookup('first'), $second, $third, lookup('absent', undef, undef, 'none')],
    demo::made().map |$made| { [type($made, 'generalized'), "${made}"] },
    same([Integer[1, 5], File['/a'], SemVer('1.0.0'), Deferred('join', [[1]])]),
    old_inspect(File['/a'], Class['user'], SemVer('1.0.0')),
    to_python({ 'a' => [true, undef] }),
    to_toml({ 'a' => { 'b' => 1 } }),
    stdlib::ip_in_range('192.0.2.1', '192.0.2.0/24'),
    [defined_with_params(Notify, {}), defined_with_params(User, {})],
    inline_template('<% scope.function_ensure_resource(["notify", [7, "seven"]]) %><%= scope.function_getparam(["Notify[seven]", "x"]) %>'),
    inline_template('<%= scope.lookupdefaults("Exec").transform_values(&:value) %>'),
    shell_split('a "b c"'),
  ].each |$index, $result| {
    notify { "result ${index}": message => String($result) }
  }
}
include user
notify { 'symbol': message => parseyaml("level: :debug\n") }
demo_grant { 'ann/orders': rights => 'read' }
demo_grant { 'bob': table => 'orders' }
# A result in ASCII-8BIT is a string to code, and a Binary in the catalog for as long as it is passed on whole.
$hash = pw_hash('secret', 'sha-512', 'salt')
$decoded = base64('decode', 'cm9vdA==')
notify { 'binary strings':
  message => [$hash, $hash =~ String, same($hash), "${hash}", "x${hash}", { 'in' => [$decoded] }, 'root', Sensitive($decoded)],
}
