Puppet::Type.type(:gadget).provide(:plain) do
  def self.read(path)
    @remembered ||= {}
    @remembered[path] ||= File.read(path)
  end

  def exists?
    case resource[:mishap]
    when 'crash' then Process.kill(:KILL, Process.pid)
    when 'crash the server' then Process.kill(:KILL, Process.ppid) && sleep
    when 'hang' then sleep
    when 'flood' then loop { warn 'x' * 100_000 }
    when 'noise' then print %({"failed":true}\nhalf a line)
    end
    File.exist?(resource[:path])
  end

  def create
    self.value = resource[:value]
  end

  def value
    self.class.read(resource[:path])
  end

  def value=(text)
    raise "could not store #{text.upcase}" if resource[:mishap] == 'refuse'

    File.write(resource[:path], text)
  end
end
