module Puppet::Parser::Functions
  newfunction(:'probe::quote', type: :rvalue, arity: 1) { |args| "'#{args[0]}'" }

  newfunction(:count_calls, type: :rvalue) do |_args|
    @calls = @calls.to_i + 1
    call_function('probe::quote', [@calls])
  end
end
