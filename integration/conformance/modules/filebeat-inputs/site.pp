class { 'filebeat':
  manage_repo => false,
  outputs     => { 'logstash' => { 'hosts' => ['logs1:5044', 'logs2:5044'], 'loadbalance' => true } },
  fields      => { 'site' => 'ams', 'rack' => 4 },
  tags        => ['web'],
  processors  => [{ 'drop_fields' => { 'fields' => ['offset'] } }],
}
filebeat::input { 'syslog': paths => ['/var/log/syslog', '/var/log/auth.log'], doc_type => 'syslog' }
filebeat::input { 'app':
  paths         => ['/srv/app/log/*.log'],
  exclude_lines => ['^DEBUG'],
  multiline     => { 'pattern' => '^\s', 'negate' => false, 'match' => 'after' },
  fields        => { 'service' => 'shop' },
}
