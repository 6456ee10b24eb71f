a: 1
expires: 2030-01-31
