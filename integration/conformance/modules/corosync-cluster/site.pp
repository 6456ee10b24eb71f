class { 'corosync':
  authkey            => '/etc/ssl/cluster.key',
  bind_address       => $facts['networking']['ip'],
  unicast_addresses  => ['192.0.2.10', '192.0.2.11'],
  cluster_name       => 'web',
  set_votequorum     => true,
  quorum_members     => ['192.0.2.10', '192.0.2.11'],
  quorum_members_ids => [10, 11],
  token              => 5000,
}
corosync::service { 'pacemaker': version => '1' }
cs_property { 'stonith-enabled': value => false }
cs_primitive { 'address':
  primitive_class => 'ocf',
  primitive_type  => 'IPaddr2',
  provided_by     => 'heartbeat',
  parameters      => { 'ip' => '192.0.2.100', 'cidr_netmask' => 24 },
  operations      => { 'monitor' => { 'interval' => '10s' } },
}
cs_primitive { 'proxy': primitive_class => 'systemd', primitive_type => 'haproxy' }
cs_colocation { 'proxy_with_address': primitives => ['proxy', 'address'] }
cs_order { 'address_first': first => 'address', second => 'proxy' }
