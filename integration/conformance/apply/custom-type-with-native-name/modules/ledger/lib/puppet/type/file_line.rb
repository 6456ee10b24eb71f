# It has the name and the attributes of stdlib's type, and another meaning.
Puppet::Type.newtype(:file_line) do
  newparam(:name)
  newparam(:path)
  newproperty(:line)
end
