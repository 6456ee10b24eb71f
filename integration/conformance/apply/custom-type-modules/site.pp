# Ruby types that rewrite a native neighbour, or that remember records from one run to the next.
datacat { '/srv/t/joined': template_body => "<%= @data['ports'].join(',') %>\n", mode => '0640' }
~> exec { '/bin/echo refreshed >>/srv/t/log': refreshonly => true }
datacat_fragment { 'web': target => '/srv/t/joined', data => { ports => [80, 443] }, order => '2' }
datacat_fragment { 'ssh': target => '/srv/t/joined', data => { ports => [22] }, order => '1' }
mailalias { 'ops': recipient => ['root', 'daemon'], target => '/srv/t/aliases' }
mailalias { 'old': ensure => absent, target => '/srv/t/aliases' }
