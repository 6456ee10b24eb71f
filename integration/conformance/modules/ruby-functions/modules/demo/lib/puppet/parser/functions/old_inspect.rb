module Puppet::Parser::Functions
  newfunction(:old_inspect, type: :rvalue) do |args|
    Puppet::Parser::Functions.function(:old_statement)
    [args.map(&:to_s), args.last.inspect, lookupvar('where'), function_old_statement(['nested']), :undef]
  end
end
