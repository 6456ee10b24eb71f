# Modules take parameters' defaults from Puppet's settings, so each must be there with its type.
class reporter (String $owner = $settings::user, Integer $port = $settings::serverport) {
  notify { 'reporter': message => [$owner, $port] }
}
include reporter

notify { 'types':
  message => [
    $settings::runinterval, $settings::report, $settings::server_list, $settings::supported_checksum_types,
    $settings::priority, $settings::certificate_revocation, $settings::ca_name, $settings::node_name_value,
    $settings::maxwaitforcert =~ Float, $settings::hostcert == "${settings::ssldir}/certs/${settings::certname}.pem",
  ],
}
notify { 'all': message => [$settings::all_local['group'], $settings::all_local.keys[0, 3], 'name' in $settings::all_local] }
