file {
  mode => '1' }
