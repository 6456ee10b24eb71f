[1].each |$a| {
  $a = 2
}
