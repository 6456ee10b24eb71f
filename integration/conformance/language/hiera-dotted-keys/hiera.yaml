version: 5
hierarchy:
  - name: node
    path: "nodes/%{trusted.hostname}.yaml"
  - name: common
    path: common.yaml
