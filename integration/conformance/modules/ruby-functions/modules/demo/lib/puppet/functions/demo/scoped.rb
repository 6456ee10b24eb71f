Puppet::Functions.create_function(:'demo::scoped', Puppet::Functions::InternalFunction) do
  dispatch :scoped do
    scope_param
    param 'String', :name
  end

  def scoped(scope, name)
    call_function('create_resources', 'notify', "global #{name}" => {})
    call_function_with_scope(scope, 'create_resources', 'notify', "local #{name}" => {})
    [scope[name], closure_scope[name], @calls = (@calls || 0) + 1]
  end
end
