# Purging covers every user's crontab. Settings belong to the job that they stand before.
resources { 'cron': purge => true }
cron { 'settings': environment => ['A=1', 'B=2'], minute => ['05', '10-20/2'], hour => '*' }
cron { 'cleared': special => absent, weekday => [sat, 'Sunday'] }
cron { 'was timed': special => weekly }
cron { 'targeted': command => '  /bin/true 50\%  ', target => 'daemon', month => ['Dec', 1] }
