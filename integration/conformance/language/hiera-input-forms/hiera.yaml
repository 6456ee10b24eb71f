version: 5
hierarchy:
  - name: JSON
    data_hash: json_data
    path: common.json
  - name: YAML
    path: common.yaml
  - name: The datadir is part of a glob
    datadir: "teams/{red,blue}"
    glob: "*.yaml"
  - name: A last slash reaches the function
    lookup_key: where
    path: "roles/%{facts.no_role}"
