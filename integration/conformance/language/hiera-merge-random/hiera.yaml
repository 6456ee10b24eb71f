version: 5
hierarchy:
  - {name: top, path: 0.yaml}
  - {name: pair, paths: [1.yaml, 2.yaml]}
  - {name: bottom, paths: [3.yaml, options.yaml]}
