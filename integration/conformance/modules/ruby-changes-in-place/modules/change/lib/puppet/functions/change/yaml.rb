Puppet::Functions.create_function(:'change::yaml') do
  def yaml(value)
    value.to_yaml
  end
end
