version: 5
hierarchy:
  - name: Wrapped
    lookup_key: wrapper
    path: note.txt
