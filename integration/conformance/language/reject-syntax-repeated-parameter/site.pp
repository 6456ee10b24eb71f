class c($a,
  $a) {}
