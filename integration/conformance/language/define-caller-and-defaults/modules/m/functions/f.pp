function m::f() { notify { 'function': message => [$module_name, $caller_module_name, $title] } }
