Puppet::Functions.create_function(:'change::push') do
  dispatch :push do
    param 'Array', :list
    optional_block_param
    return_type 'Array[Any, 1]'
  end

  def push(list)
    list << 'pushed'
    list << yield if block_given?
    list
  end
end
