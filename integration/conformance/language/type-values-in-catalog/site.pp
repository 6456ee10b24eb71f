notify { 'times': message => [Timespan(90.5), Timestamp('2020-01-02T03:04:05')] }
notify { 'versions': message => [SemVer('1.2.3-a'), SemVerRange('>= 1.0')] }
notify { 'uri': message => URI('https://example.com/a') }
notify { 'slash': message => /a\/b/ }
