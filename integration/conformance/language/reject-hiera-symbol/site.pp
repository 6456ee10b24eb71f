notice(lookup('listen'))
