file { '/a': mode => '1' }
File['/a'] {
  mode => '2' }
