tree:
  ports: ["8080,80"]
  name: low
  list: [low]
unset:
  by_symbol: low
  by_null: low
