require 'yaml'

# Finds each key in a file that is named after its module.
Puppet::Functions.create_function(:'shelf::lookup') do
  dispatch :find do
    param 'String', :key
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def find(key, options, context)
    return describe(context) if key == 'context'

    context.explain { "looking for #{key}" }
    data = context.cached_file_data("#{options['path']}/#{key.split('::').first}.yaml") { |text| YAML.safe_load(text) }
    context.not_found unless data.key?(key)
    context.cache(key, context.interpolate(data[key]))
  rescue Errno::ENOENT
    context.not_found
  end

  def describe(context)
    keys = []
    returned = context.cached_entries { |key, _value| keys << key }
    [keys, returned, context.module_name, context.environment_name.inspect, context.interpolate([:symbol]).inspect]
  end
end
