class { 'mongodb::globals': manage_package_repo => false, bind_ip => ['127.0.0.1', $facts['networking']['ip']] }
-> class { 'mongodb::server': auth => true, replset => 'rs0', slowms => 200, keyfile => '/etc/mongodb.key' }
-> class { 'mongodb::client': }
['shop', 'reports'].each |$db| {
  mongodb::db { $db: user => "${db}_rw", password => "${db}-example-only", roles => ['readWrite'] }
}
mongodb_replset { 'rs0': members => ['db1:27017', 'db2:27017'] }
