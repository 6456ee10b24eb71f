define a() {
  define b() {}
}
