module Taut
  # Data types written with Puppet::DataTypes.create_type. Puppet's library loads them and makes their instances.
  # The compiler defines the same type from the text of its interface.
  module DataTypes
    # The library keeps only what it has parsed from the interface.
    module Recorder
      #: (untyped) -> untyped
      def create_type(loader)
        super.tap { |type| DataTypes.interfaces[type.name.downcase] = "name => '#{type.name}',\n#{interface}" }
      end
    end

    @interfaces = {}

    class << self
      attr_reader :interfaces

      # The entries of the type's definition, as Puppet source.
      #: (String, String) -> String
      def interface(name, path)
        Library.prepare(path, Wire.ask('source', nil, path))
        Library.with_loaders { |loader| loader.load(:type, name) }
        interfaces.fetch(name) { raise ArgumentError, "#{path} must end with Puppet::DataTypes.create_type for #{name}" }
      end

      # Raises what the type's constructor raised, if it did.
      #: (untyped) -> untyped
      def checked(object)
        raise object.build_error if Values::Foreign === object

        object
      end

      # The result is in an array, which is empty if the type declares no such member.
      #: (Scope, untyped, String, Array[untyped]) -> Array[untyped]
      def call_method(scope, object, name, args, &block)
        member = Puppet::Pops::Types::TypeCalculator.infer(checked(object))[name]
        member ? [member.invoke(object, scope, args, &block)] : []
      end
    end
  end
end
