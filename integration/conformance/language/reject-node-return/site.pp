node default {
  return()
}
