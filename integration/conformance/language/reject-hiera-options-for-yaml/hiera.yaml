version: 5
defaults:
  data_hash: yaml_data
  options:
    key_file: /etc/key
