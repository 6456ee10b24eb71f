Puppet::Parser::Functions.newfunction(:remember, type: :rvalue) do |args|
  args[1] << 'to a copy' if args[1]
  lookupvar('seen::names') << args[0]
end
