version: 5
