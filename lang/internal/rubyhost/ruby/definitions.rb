module Taut
  # A class, a defined type or a node, as it is written.
  class Definition
    include StandIn
    REAL = 'Puppet::Resource::Type'.freeze

    attr_reader :type, :name, :module_name, :parent, :file, :line

    #: (String, String, String, String?, String?, Integer) -> void
    def initialize(type, name, module_name, parent, file, line)
      @type = type.to_sym
      @name = name
      @module_name = module_name
      @parent = ("::#{parent}" if parent)
      @file = file
      @line = (line if file)
    end

    %i[hostclass definition node].each { |kind| define_method(:"#{kind}?") { type == kind } }

    #: (untyped) -> bool
    def ==(other)
      Definition === other && type == other.type && name == other.name
    end
    alias eql? ==

    #: () -> Integer
    def hash
      [type, name].hash
    end
  end

  # The classes and types that the compile knows, or can load.
  class Definitions
    include StandIn
    REAL = 'Puppet::Resource::TypeCollection'.freeze

    #: (String) -> Definition?
    def find_hostclass(name)
      find(name, :hostclass)
    end

    #: (String) -> Definition?
    def find_definition(name)
      find(name, :definition)
    end

    # A defined type, or else the library's class for a type that is written in Ruby.
    #: (String) -> untyped
    def resource_type(name)
      return unless Wire.ask('has_resource_type', nil, name.to_s)

      Library.load
      (Puppet::Type.type(name) unless name.include?(':')) || find_definition(name) or
        raise Unsupported, "the Ruby class of the type #{name}, whose module is not installed"
    end

    private

    #: (String, Symbol) -> Definition?
    def find(name, type)
      fields = Wire.ask('definition', nil, name.to_s) or return
      definition = Definition.new(*fields)
      definition if definition.type == type
    end
  end
end
