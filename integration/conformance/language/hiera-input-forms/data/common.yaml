%YAML 1.2
---
old_booleans: [yes, off, 0644]
steps: !!omap
  - fetch: 1
  - build: 2
tagged: [!!float 1e3, !!str 1, !!int "2", !unknown 3]
question: [is it ?]
...
"this is never read
