class c(
  Strng $a = 1
) {}
include c
