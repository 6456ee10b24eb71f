Puppet::Functions.create_function(:'change::twice') do
  def twice
    own = []
    call_function('change::push', own)
    [own, own]
  end
end
