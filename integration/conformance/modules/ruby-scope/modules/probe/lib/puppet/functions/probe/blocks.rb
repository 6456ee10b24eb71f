Puppet::Functions.create_function(:'probe::blocks') do
  local_types do
    type 'Pair = Callable[2, 2]'
  end

  dispatch :pair do
    block_param 'Pair', :block
  end

  dispatch :text do
    block_param 'Callable[String]', :block
  end

  dispatch :other do
    optional_block_param
  end

  %i[pair text other].each do |form|
    define_method(form) { |&block| [form.to_s, block&.arity, block&.parameters.inspect] }
  end
end
