[1].map
  |$a| >> String {
  1 }
