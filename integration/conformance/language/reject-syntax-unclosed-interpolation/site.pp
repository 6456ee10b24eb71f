$a = "one
${b"
notice(1)
