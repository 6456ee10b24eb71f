key: [b1, [nested, a1]]
