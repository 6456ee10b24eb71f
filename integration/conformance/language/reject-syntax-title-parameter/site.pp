define d(
  $title) {}
