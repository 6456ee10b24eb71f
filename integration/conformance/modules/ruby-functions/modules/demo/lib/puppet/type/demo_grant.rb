Puppet::Type.newtype(:demo_grant) do
  ensurable
  newparam(:user) { isnamevar }
  newparam(:table) { isnamevar }
  newproperty(:rights)

  def self.title_patterns
    [[%r{\A(\w+)/(\w+)\z}i, [[:user], [:table]]], [/(.*)/m, [[:user]]]]
  end
end
