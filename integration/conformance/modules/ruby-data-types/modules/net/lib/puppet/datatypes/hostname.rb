Puppet::DataTypes.create_type('Hostname') do
  interface 'attributes => { name => String }, functions => { original => Callable[[], String] }'
  load_file('puppet_x/net/hostname')
  implementation_class PuppetX::Net::Hostname
end
