module Taut
  # Builds the values that only Puppet's library has classes for, such as types and timestamps, and takes them apart.
  module RichData
    class << self
      # The block gives what stands for a value that the library cannot build.
      #: (Hash[String, untyped]) { (Exception) -> untyped } -> untyped
      def build(data)
        Library.load
        begin
          build_known(data[Values::TYPE], data[Values::VALUE], data)
        rescue StandardError => e
          yield e
        end
      end

      #: (Array[untyped]) -> untyped
      def iterator(items)
        Library.load
        types::Iterator.new(types::PAnyType::DEFAULT, items.each)
      end

      # The rich-data form of one of the library's own objects, or nil.
      #: (untyped) -> untyped
      def describe(object)
        return unless Library.loaded?

        if object.is_a?(Puppet::Resource)
          { Values::TYPE => 'Reference', Values::VALUE => object.title.to_s, 'type' => object.type }
        elsif object.is_a?(types::PResourceType) && object.type_name
          { Values::TYPE => 'ResourceType', Values::VALUE => object.title.to_s, 'type' => object.type_name }
        elsif object.is_a?(types::PAnyType)
          { Values::TYPE => 'Type', Values::VALUE => types::TypeFormatter.string(object) }
        elsif types::TypeFactory.rich_data.instance?(object)
          Puppet::Pops::Serialization::ToDataConverter.convert(object, rich_data: true, local_reference: false)
        end
      end

      private

      #: () -> Module
      def types
        Puppet::Pops::Types
      end

      #: (String, untyped, Hash[String, untyped]) -> untyped
      def build_known(kind, inner, data)
        case kind
        when 'Reference' then Puppet::Resource.new(data['type'], inner)
        when 'ResourceType' then types::PResourceType.new(data['type'], inner)
        when 'Type' then parse_type(inner, data['aliases'])
        else Library.with_loaders { |loader| Puppet::Pops::Serialization::FromDataConverter.convert(data, loader: loader) }
        end
      end

      # The aliases come from the compiler, since the library cannot find those that a manifest defines.
      #: (String, Hash[String, String]) -> untyped
      def parse_type(source, aliases)
        loader = Library.with_loaders { |parent| Puppet::Pops::Loader::PredefinedLoader.new(parent, :aliases, Library.environment) }
        parser = Puppet::Pops::Parser::EvaluatingParser.singleton
        defined = aliases.map do |name, definition|
          Puppet::Pops::Loader::TypeDefinitionInstantiator.create_from_model(parser.parse_string("type #{name} = #{definition}").body, loader)
        end
        defined.each { |type| type.resolve(loader) }
        types::TypeParser.singleton.parse(source, loader).tap { |type| type.accept(Resolved, nil) }
      end
    end

    # The library takes a name that it cannot find for a type that matches nothing.
    module Resolved
      #: (untyped, untyped) -> void
      def self.visit(type, _guard)
        raise ArgumentError, "unknown type #{type.type_string}" if type.is_a?(Puppet::Pops::Types::PTypeReferenceType)
      end
    end
  end
end
