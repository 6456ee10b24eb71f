define kw($if = 1, $class = 2, $type = 3, $default = 4, $in = 5, $unless = 6, $function = 7, $node = 8) {
  notify { $title: message => "${if} ${class} ${type} ${default} ${in} ${unless} ${function} ${node} $if" }
}
kw { 'a': if => a, class => b, type => c, default => d, in => e, unless => f, function => g, node => h }
notify { 'check 1': message => [{ type => 1, function => type }, [type, function], type(1), 1.type, a-b, _c, ::d, e::f, g_h-1] }
