version: 4
datadir: values
hierarchy:
  - {name: "os/%{facts.os.family}", backend: yaml}
  - {name: rest, backend: json, paths: [absent, common.json]}
