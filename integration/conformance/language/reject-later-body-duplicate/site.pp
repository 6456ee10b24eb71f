file { '/a': }
file {
  '/b': ;
  '/a': ;
}
