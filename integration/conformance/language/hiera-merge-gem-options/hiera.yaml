version: 5
hierarchy:
  - name: Both
    paths: [high.yaml, low.yaml]
