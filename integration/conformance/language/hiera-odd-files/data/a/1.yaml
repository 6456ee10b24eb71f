key: [a1]
