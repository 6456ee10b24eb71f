tree:
  ports: ["80,443", 22]
  name: high
  list: high
  alone:
    items: [a, --a, b, c]
unset:
  by_symbol: :undef
  by_null: ~
lookup_options:
  "^tw": ~
  "^twice": {merge: unique}
twice: [1, 1]
