function port(String $name) >> Integer { 80 }
define site (String $port) { }
site { 'a': port => Deferred('port', ['www']) }
