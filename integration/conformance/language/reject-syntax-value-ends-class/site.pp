class c {
  notice(1)
  $a == 1
}
