tree:
  ports: ["80,443", 22]
  name: high
  list: high
  alone:
    items: [a, --a, b, c]
