users:
  ann: {uid: 1, groups: [a, b]}
  "b.c": {uid: 2}
  7: seven
  '8': eight
  nobody: ~
