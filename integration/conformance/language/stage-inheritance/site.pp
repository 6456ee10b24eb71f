stage { 'pre': before => Stage['main'] }
class inner {} class contained {} class viadefine {} class parent {}
define d() { include viadefine }
class outer inherits parent { include inner contain contained d { 'x': } }
class { 'outer': stage => 'pre' }
class explicit {}
class { 'explicit': stage => 'main' }
