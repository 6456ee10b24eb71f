app1_version: '2.1'
