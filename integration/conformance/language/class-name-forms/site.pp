class a::b { notify { 'ab': message => [$title, $name] } }
class c($p = 1) {}
class d inherits ::c {}
class e { class f { define g() { notify { $title: } } } }
include '::A::B', Class['::a::b'], Resource['class', 'e::f'], settings
class { '::C': p => 2 }
include d
e::f::g { 'g': }
create_resources('class', { 'e' => {} })
notify { 'check 1': message => [Class['c']['p'], defined(Class['d']), defined('e::f::g'), defined('main'), defined(Type[Class['e']]), defined(Type[Class['nope']]), defined(E::F::G), defined('class'), defined('stage')] }
