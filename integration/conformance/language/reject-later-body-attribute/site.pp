file {
  '/a': ;
  '/b':
    nope => 1;
}
