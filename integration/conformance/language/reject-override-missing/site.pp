File['/a'] { mode => '2' }
