# The hash need not be evaluated.
if false {
  $ports = {
    'http' => 80,
    http   => 8080,
  }
}
