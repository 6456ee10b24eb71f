Puppet::Parser::Functions.newfunction(:old_statement, arity: 1) do |(title)|
  function_create_resources(['notify', { title => {} }]) unless findresource("Notify[#{title}]")
  'dropped, since this is no rvalue'
end
