define m::d() { notify { $title: message => [$module_name, $caller_module_name] } }
