class m inherits m::base { m::d { 'inside': } m::f() notify { 'm': message => [$module_name, $caller_module_name] } }
class m::base { Notify { loglevel => info } notify { 'base': message => [$caller_module_name] } }
