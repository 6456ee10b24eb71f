version: 5
hierarchy:
  - name: A backend in Ruby
    lookup_key: demo::backend
    path: table.txt
