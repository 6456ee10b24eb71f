# A Deferred value passes for the result that its function declares, or for anything if it declares none.
function secret(String $key) >> String { "secret of ${key}" }
function untyped($x) { 1 }
define account (Variant[String[12], Sensitive[String]] $password, Integer $uid = Deferred('untyped', [0])) {
  notify { $title: message => [$password, $uid] }
}
account {
  'declared': password => Deferred('secret', ['shop']);
  'core':     password => Deferred('join', [['a', 'b']]), uid => Deferred('length', ['abc']);
  'template': password => Deferred('inline_epp', ['text']);
}
