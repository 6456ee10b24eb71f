# The first line of environment.conf counts. The module's undef lookup_options hide the environment's.
function environment::data() {
  {
    'lookup_options' => { '^.*servers' => { 'merge' => 'unique' } },
    'clock::servers' => ['one', 'one'],
    'other::servers' => ['one', 'one'],
  }
}

notify { 'servers': message => [lookup('clock::servers'), lookup('other::servers'), hiera('other::servers')] }
