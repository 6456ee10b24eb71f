version: 5
hierarchy: [{name: both, paths: [one.yaml, two.yaml]}]
