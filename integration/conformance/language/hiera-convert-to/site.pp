class app ($password, $plain_password, $port, $list, $aliased, $quoted, $nothing_required, $nothing = 'default', $absent_password = 'default') {
  notify { 'x': message => [$password.unwrap, $password =~ Sensitive, $plain_password, $port, $list, $aliased =~ Sensitive, $quoted, $nothing, $nothing_required, $absent_password] }
}
include app
notify { 'dug': message => [lookup('whole.part')] }
