classes: [basic, app1]
env: dev
