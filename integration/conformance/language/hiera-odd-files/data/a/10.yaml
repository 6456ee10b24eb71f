key: [a10]
