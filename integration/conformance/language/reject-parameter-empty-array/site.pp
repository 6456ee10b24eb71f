class pool (Array[Any, 2] $members) { }
class { 'pool': members => [] }
