Puppet::Functions.create_function(:'demo::backend') do
  dispatch :backend do
    param 'String', :key
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def backend(key, options, context)
    context.explain { "looking for #{key}" }
    table = context.cached_file_data(options['path']) { |text| text.lines(chomp: true).to_h { |line| line.split('=', 2) } }
    context.not_found unless table.key?(key)
    count = context.cache(:answers, (context.cached_value(:answers) || 0) + 1)
    "#{context.interpolate(table[key])} #{count} #{context.environment_name}"
  end
end
