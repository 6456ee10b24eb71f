notice(lookup('a', Integer, undef, 'text'))
