Puppet::Functions.create_function(:'shelf::count') do
  def count(context)
    context.cache('count', (context.cached_value('count') || 0) + 1)
  end
end
