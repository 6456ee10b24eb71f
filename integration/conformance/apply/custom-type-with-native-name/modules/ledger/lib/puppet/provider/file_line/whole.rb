Puppet::Type.type(:file_line).provide(:whole) do
  def line
    File.read(resource[:path]).chomp
  end

  def line=(text)
    File.write(resource[:path], "#{text}\n")
  end
end
