define d(
  String $a = 1
) {}
d { 'x': }
