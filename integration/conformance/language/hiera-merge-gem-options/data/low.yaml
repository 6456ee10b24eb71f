tree:
  ports: ["8080,80"]
  name: low
  list: [low]
