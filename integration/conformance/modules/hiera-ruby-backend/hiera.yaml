version: 5
hierarchy:
  - name: Ruby
    lookup_key: shelf::lookup
    path: shelf
  - name: Puppet code that uses the cache before Ruby does
    lookup_key: before
  - name: Puppet code that uses it after
    lookup_key: after
