# A name with leading colons is a class or a defined type, never a built-in or Ruby type.
define entry { }
notify { 'names': message => ['file', '::file', 'File', '::entry', '::wall', '::nothing', '::'].map |$name| { defined($name) } }
# A class declaration's value names its class.
class motd { }
class login { contain(class { 'motd': }) }
include login
