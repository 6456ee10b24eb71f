@File { mode => '1' }
