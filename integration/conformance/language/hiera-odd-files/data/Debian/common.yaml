key: [overwritten]
key: [common]
unused: ::1
urls: [http://example.com/?a=1, "a\/b"]
