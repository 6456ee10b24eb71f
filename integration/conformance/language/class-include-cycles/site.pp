class a { include b notify { 'a': message => $b::v } $v = 'a' }
class b { include a notify { 'b': message => [$a::v] } $v = 'b' }
class parent { include child }
class child inherits parent { notify { 'child': } }
include a, parent
