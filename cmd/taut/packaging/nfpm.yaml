name: taut
version: ${VERSION}
arch: ${ARCH}
section: admin
priority: optional
maintainer: The taut project
homepage: https://github.com/tautcm/taut
description: |
  Puppet code as a daemon that repairs drift as it happens
  taut runs existing Puppet code unchanged. Each resource watches its own real
  state, and exported resources reach other nodes at once.
suggests: [puppet-agent]
contents:
  - {src: taut, dst: /usr/bin/taut, file_info: {mode: 0755}}
  - {src: taut.service, dst: /lib/systemd/system/taut.service, packager: deb, file_info: {mode: 0644}}
  - {src: taut.service, dst: /usr/lib/systemd/system/taut.service, packager: rpm, file_info: {mode: 0644}}
  - {src: taut.default, dst: /etc/default/taut, type: config|noreplace, file_info: {mode: 0644}}
  - {src: taut-bus.service, dst: /lib/systemd/system/taut-bus.service, packager: deb, file_info: {mode: 0644}}
  - {src: taut-bus.service, dst: /usr/lib/systemd/system/taut-bus.service, packager: rpm, file_info: {mode: 0644}}
  - {src: taut-bus.default, dst: /etc/default/taut-bus, type: config|noreplace, file_info: {mode: 0644}}
  - {src: taut.8.gz, dst: /usr/share/man/man8/taut.8.gz, file_info: {mode: 0644}}
  - {src: taut.bash, dst: /usr/share/bash-completion/completions/taut, file_info: {mode: 0644}}
  - {src: taut.zsh, dst: /usr/share/zsh/vendor-completions/_taut, packager: deb, file_info: {mode: 0644}}
  - {src: taut.zsh, dst: /usr/share/zsh/site-functions/_taut, packager: rpm, file_info: {mode: 0644}}
  - {src: taut.fish, dst: /usr/share/fish/vendor_completions.d/taut.fish, file_info: {mode: 0644}}
  - {src: modules, dst: /usr/share/taut/modules, type: tree}
scripts:
  postinstall: postinstall
  preremove: preremove
  postremove: postremove
