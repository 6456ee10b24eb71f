class c {
  notice(1)
  function f() {}
}
