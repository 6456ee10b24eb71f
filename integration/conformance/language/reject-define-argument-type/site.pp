define d(
  String $a
) {}
d { 'x':
  a => 1,
}
