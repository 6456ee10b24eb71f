ports: {22: ssh}
