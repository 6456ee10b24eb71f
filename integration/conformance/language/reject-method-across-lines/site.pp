$a = [1]
  .map |$x| { $x }
  .upcase(1, 2)
