notice(1)
/* never
