Puppet::Parser::Functions.newfunction(:old_echo, type: :rvalue, arity: -2) { |args| args.inspect }
