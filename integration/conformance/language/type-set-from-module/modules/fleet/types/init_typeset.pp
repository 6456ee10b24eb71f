type Fleet = TypeSet[{
  pcore_version => '1.0.0',
  version       => '1.2.0',
  types         => {
    Van  => Car { attributes => { load => Tons } },
    Car  => { attributes => { seats => Integer, colour => Optional[String], plate => Optional[String] } },
    Tons => Integer[0, 9],
  },
}]
