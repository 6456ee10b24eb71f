version: 5
defaults: {data_hash: yaml_data, datadir: "data/%{facts.os.family}/.."}
hierarchy:
  - {name: odd, paths: [empty.yaml, comments.yaml, list.yaml, "%{unset}.yaml", "%{unset}/common.yaml"]}
  - {name: globs, globs: ["{b,a}/*.yaml", "**/deep.y?ml"]}
  - {name: pairs, mapped_paths: [one, item, "%{item}/1.yaml"]}
  - {name: none, mapped_paths: [unset, item, "%{item}.yaml"]}
  - {name: common, path: Debian/common.yaml}
