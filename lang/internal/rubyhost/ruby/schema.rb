module Taut
  # Describes a resource type in the JSON form of graph.Schema.
  module Schema
    SAMPLE = ' Some/Text.1/'.freeze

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

      # Titles are split without Ruby. The procs that types attach nearly always return what they are given.
      #: (untyped, Symbol, Proc?) -> void
      def check_conversion(type, attribute, convert)
        return if convert.nil? || convert.call(SAMPLE.dup).to_s == SAMPLE

        raise NotImplementedError, "a title pattern of #{type.name} changes '#{attribute}' with a proc, which taut cannot do; " \
                                   'change the value in a munge block instead'
      end

      #: (untyped) -> Array[Hash[Symbol, untyped]]
      def title_patterns(type)
        return [] if type.method(:title_patterns).owner == Puppet::Type.singleton_class

        Array(type.title_patterns).map do |pattern, captures|
          captures.each { |attribute, convert| check_conversion(type, attribute, convert) }
          { pattern: pattern.to_s, attributes: captures.map(&:first) }
        end
      end
    end
  end
end
