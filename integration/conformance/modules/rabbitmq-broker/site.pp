class { 'rabbitmq':
  config_cluster           => true,
  cluster_nodes            => ['mq1', 'mq2'],
  erlang_cookie            => 'EXAMPLEONLY',
  wipe_db_on_cookie_change => true,
  delete_guest_user        => true,
  ssl                      => true,
  ssl_cacert               => '/etc/ssl/ca.pem',
  ssl_cert                 => '/etc/ssl/mq.pem',
  ssl_key                  => '/etc/ssl/mq.key',
  ssl_versions             => ['tlsv1.2'],
  environment_variables    => { 'LC_ALL' => 'C.UTF-8' },
  config_variables         => { 'vm_memory_high_watermark' => 0.6, 'hipe_compile' => false },
}
rabbitmq_vhost { 'orders': ensure => present }
rabbitmq_user { 'shop': password => Sensitive('example-only'), tags => ['monitoring'] }
rabbitmq_user_permissions { 'shop@orders': read_permission => '.*', write_permission => '^shop\.' }
rabbitmq_exchange { 'events@orders': user => 'shop', password => 'example-only', type => 'topic' }
rabbitmq_queue { 'mail@orders': user => 'shop', password => 'example-only', arguments => { 'x-message-ttl' => 60000 } }
rabbitmq_binding { 'events@mail@orders': user => 'shop', password => 'example-only', routing_key => 'mail.#' }
rabbitmq_binding { 'audit':
  source      => 'events',
  destination => 'mail',
  vhost       => 'orders',
  routing_key => 'audit.#',
}
rabbitmq_policy { 'mirror@orders': pattern => '.*', definition => { 'ha-mode' => 'all' } }
