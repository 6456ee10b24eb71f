ports: {80: http}
