notify {
  1: }
