---
# key: [commented]
