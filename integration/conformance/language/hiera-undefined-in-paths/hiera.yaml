version: 5
hierarchy:
  - name: All
    paths: ["roles/%{::role}.yaml", common.yaml]
