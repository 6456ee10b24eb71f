Puppet::Type.newtype(:gadget) do
  desc 'A file that holds one value, and misbehaves on request.'
  ensurable

  newparam(:path, namevar: true)
  newparam(:mishap)
  newparam(:siblings)

  newproperty(:value) do
    validate { |value| raise ArgumentError, "#{value.inspect} is too long" if value.size > 20 }
  end

  autorequire(:file) { File.dirname(self[:path]) }

  def generate
    Array(self[:siblings]).map { |path| self.class.new(path: path, ensure: :present, value: 'sibling') }
  end

  def refresh
    File.write("#{self[:path]}.refreshes", "refresh\n", mode: 'a')
  end
end
