include(
  undef)
