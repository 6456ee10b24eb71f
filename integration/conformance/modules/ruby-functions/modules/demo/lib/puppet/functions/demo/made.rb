Puppet::Functions.create_function(:'demo::made') do
  def made
    secret = Puppet::Pops::Types::PSensitiveType::Sensitive.new('made before the library')
    types = Puppet::Pops::Types::TypeFactory
    [types.sensitive.instance?(secret), types.array_of(types.string), SemanticPuppet::Version.parse('1.2.3'), /a/i]
  end
end
