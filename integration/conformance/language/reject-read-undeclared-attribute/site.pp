notice(File['/a']['mode'])
