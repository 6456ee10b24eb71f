notice(lookup('a', undef, undef, 1))
