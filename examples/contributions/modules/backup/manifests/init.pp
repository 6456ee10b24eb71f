class backup {
  @backup::plan { 'nightly': dirs => ['/etc'] }
}
