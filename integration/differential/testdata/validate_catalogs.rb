# Prints, for each line of standard input, whether Puppet makes a catalog of that manifest. Nothing is applied.
require 'puppet'

modulepath = ARGV.fetch(0)
Puppet.initialize_settings(['--confdir', modulepath, '--vardir', modulepath])

$stdin.each_line do |code|
  Puppet[:code] = code
  environment = Puppet::Node::Environment.create(:production, [modulepath])
  Puppet.override(current_environment: environment, environments: Puppet::Environments::Static.new(environment)) do
    Puppet::Parser::Compiler.compile(Puppet::Node.new('node', environment: environment)).to_ral.finalize
  end
  puts 'accepted'
rescue StandardError
  puts 'refused'
end
