$top = 'top'
function f() { [$top, $in_node] }
define d() { notify { $title: message => [$top, $in_node, $::in_node] } }
class c { d { 'from class': } notify { 'c': message => [$in_node, f(), inline_epp('<%= $in_node %>')] } }
d { 'from top': }
node /^(web)(\d+)/ { $in_node = $2 $top = 'node' include c notify { 'node': message => [$title, $name, $1] } }
