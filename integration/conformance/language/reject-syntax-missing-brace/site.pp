class c {
  notice(1)

