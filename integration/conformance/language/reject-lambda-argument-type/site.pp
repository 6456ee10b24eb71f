[1].each |String $a| {
  notice($a)
}
