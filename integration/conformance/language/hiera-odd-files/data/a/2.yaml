key: a2
