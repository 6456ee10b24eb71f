class { 'dns':
  enable_views       => true,
  localzonepath      => 'unmanaged',
  forwarders         => ['192.0.2.53'],
  acls               => { 'office' => ['192.0.2.0/24', '198.51.100.0/24'] },
  additional_options => { 'max-cache-ttl' => 3600 },
  keys               => { 'transfer' => { 'secret' => 'ZXhhbXBsZQ==' } },
}
dns::view { 'inside': match_clients => ['office'], allow_recursion => ['office'] }
dns::view { 'outside': match_clients => ['any'], recursion => 'no', order => '90' }
dns::zone { 'example.com': target_views => ['inside', 'outside'], allow_transfer => ['192.0.2.54'], serial => 7 }
dns::zone { '2.0.192.in-addr.arpa': target_views => ['inside'], reverse => true }
dns::zone { 'example.org': target_views => ['inside'], zonetype => 'slave', masters => ['198.51.100.1'] }
dns::key { 'updates': algorithm => 'hmac-sha256' }
