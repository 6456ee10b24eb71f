lookup_options:
clock::servers: [module]
