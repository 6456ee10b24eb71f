file { '/a': }
define d() {
  File['/a'] { mode => '1' }
}
d { 'x': }
