notify {
  [a, undef]: }
