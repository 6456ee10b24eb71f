class parent { $v = 1 include child }
class child inherits parent { notify { 'child': message => $v } }
include child
