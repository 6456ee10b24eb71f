Puppet::Functions.create_function(:'probe::missing_key') do
  def missing_key
    {}.fetch(:absent)
  end
end
