version: 5
defaults:
  datadir: data
  options: {origin: "default for %{facts.os.name}"}
hierarchy:
  - name: by key
    lookup_key: backend::by_key
    uris: ["mem://one/%{trusted.hostname}", "mem://two"]
  - name: by dig
    data_dig: backend::by_dig
    options: {own: [1, {deep: "%{kernel}"}]}
  - name: wrapped
    data_hash: backend::wrapped
    paths: [absent.yaml, common.yaml]
