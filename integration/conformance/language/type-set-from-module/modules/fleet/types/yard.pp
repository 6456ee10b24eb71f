type Fleet::Yard = TypeSet[{
  pcore_version => '1.0.0',
  references    => { Vehicles => { name => 'Fleet', version_range => '1.x' } },
  types         => { Bay => { attributes => { parked => Vehicles::Car } } },
}]
