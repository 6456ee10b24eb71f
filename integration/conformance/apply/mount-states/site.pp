# Each state goes to each ensure, with new options. Those that end with noexec were mounted or remounted.
['absent', 'ghost', 'unmounted', 'mounted'].each |$from| {
  { 'absent' => absent, 'present' => present, 'unmounted' => unmounted, 'mounted' => mounted, 'unset' => undef }.each |$to, $ensure| {
    mount { "/srv/t/${from}-${to}": ensure => $ensure, device => 'tmpfs', fstype => 'tmpfs', options => 'noexec' }
  }
}
