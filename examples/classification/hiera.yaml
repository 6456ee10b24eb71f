version: 5
hierarchy:
  - name: Every node
    path: basic.yaml
  - name: Owned by operations
    paths:
      - "prod/%{application}/%{hostname}.yaml"
      - "prod/%{application}/%{env}.yaml"
      - "prod/%{application}/default.yaml"
  - name: Owned by developers
    paths:
      - "nonprod/%{application}/%{hostname}.yaml"
      - "nonprod/%{application}/%{env}.yaml"
      - "nonprod/%{application}/default.yaml"
