Puppet::Functions.create_function(:'demo::forms') do
  local_types do
    type 'Tree = Array[Variant[Integer, Tree]]'
  end
  dispatch :tree do
    param 'Tree', :tree
    return_type 'Integer'
  end
  dispatch :words do
    param 'String', :first
    optional_param 'Stdlib::Port', :port
    repeated_param 'Any', :rest
    optional_block_param
  end

  def tree(tree)
    tree.flatten.sum
  end

  def words(first, port = 80, *rest)
    [block_given? ? yield(first) : first, port, rest]
  end
end
