module Taut
  # Describes a resource type in the JSON form of graph.Schema.
  module Schema
    class << self
      #: (String) -> Hash[Symbol, untyped]
      def describe(name)
        Library.load
        type = Puppet::Type.type(name) or raise ArgumentError, "the file does not define the type #{name}"
        {
          name: name,
          attributes: (type.parameters + type.validproperties).uniq.map { |attribute| { name: attribute } },
          namevars: type.key_attributes,
          isomorphic: type.isomorphic?,
          title_patterns: title_patterns(type)
        }
      end

      private

      #: (untyped) -> Array[Hash[Symbol, untyped]]
      def title_patterns(type)
        return [] if type.method(:title_patterns).owner == Puppet::Type.singleton_class

        Array(type.title_patterns).map do |pattern, captures|
          { pattern: pattern.to_s, attributes: captures.map { |attribute, _convert| attribute } }
        end
      end
    end
  end
end
