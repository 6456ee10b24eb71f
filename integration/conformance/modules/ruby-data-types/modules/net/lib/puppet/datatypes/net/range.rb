Puppet::DataTypes.create_type('Net::Range') do
  interface <<-PUPPET
    attributes => {
      low => Integer,
      high => { type => Integer, value => 65535 },
      size => { type => Integer, kind => derived },
    },
    functions => {
      covers => Callable[[Integer], Boolean],
      shifted => Callable[[Integer], Net::Range],
      ports => Callable[Callable[1, 1]],
    }
  PUPPET

  implementation do
    def size
      high - low + 1
    end

    def covers(port)
      port.between?(low, high)
    end

    def shifted(by)
      self.class.new(low + by, high + by)
    end

    def ports(&block)
      (low..high).map(&block)
    end
  end
end
