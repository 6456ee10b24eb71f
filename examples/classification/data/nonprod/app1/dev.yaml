app1_version: '3.0'
