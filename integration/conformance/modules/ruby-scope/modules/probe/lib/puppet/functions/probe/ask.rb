# Evaluates each line of Ruby, and gives its result or the class of its exception.
Puppet::Functions.create_function(:'probe::ask', Puppet::Functions::InternalFunction) do
  dispatch :ask do
    scope_param
    param 'String', :lines
  end

  def ask(scope, lines)
    lines.lines(chomp: true).to_h do |line|
      [line, binding.eval(line, __FILE__).inspect]
    rescue StandardError => e
      [line, [ArgumentError, NoMethodError, FrozenError, KeyError, Puppet::DataBinding::LookupError, Puppet::Error].find { |type| e.is_a?(type) }.to_s]
    end
  end
end
