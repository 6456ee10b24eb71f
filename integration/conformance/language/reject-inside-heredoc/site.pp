$a = @("E")
  one
  ${fail('x')}
  | E
