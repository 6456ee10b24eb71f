class c {
  $facts = 1
}
include c
