class sees { notify { 'sees': message => [$item, $::item] } }
[1].each |$item| { include sees }
class outer { $v = 'outer' [1].each |$x| { $v = 'inner' notify { 'in': message => [$v, $outer::v] } } }
include outer
class child inherits outer { notify { 'child': message => [$v, $child::v, $::child::v, $child::osfamily, defined('$child::osfamily'), defined('$child::v'), defined('$::nope'), defined('$module_name')] } }
include child
notify { 'top': message => [$title, $name, $module_name, $caller_module_name, $environment, $settings::storeconfigs] }
