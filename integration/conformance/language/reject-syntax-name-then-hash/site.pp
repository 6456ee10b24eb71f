notice(1)
file
{ a => 1, b => 2 }
