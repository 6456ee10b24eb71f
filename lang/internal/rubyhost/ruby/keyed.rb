module Taut
  # Stands in for $facts or scope.to_hash in code whose text only ever asks it for single keys, and fetches just
  # those: the whole is slow to send, and runs every custom fact.
  class Keyed < BasicObject
    USES = {
      facts: [/[@'":]facts\b/, /[@'":]facts\b(?!(['"][\])])?(\[|\.dig\())/],
      scope: [/to_hash/, /\bto_hash(?!\[|\.(has_key|key|include)\?)/]
    }.freeze

    # One use of the facts. The groups are the fact's name and the first key into it, where the text spells them out.
    LITERAL = /\s*['"]([\w.-]+)['"]\s*(?=[\]),])/.freeze
    FACT_USE = /[@'":]facts\b(?:['"][\])])?(?:\[|\.dig\()(?:#{LITERAL}(?:(?:\]\[|\]\.dig\(|,)#{LITERAL})?)?/.freeze

    # kinds lists which of :facts and :scope some code reads only by key. parts has the keys that it uses of each
    # fact, if it uses no more than those.
    Uses = ::Struct.new(:kinds, :parts)
    NONE = Uses.new([], {}).freeze
    @uses = NONE

    #: (String) -> Uses
    def self.uses(code)
      code = code.scrub.gsub(/^\s*#(?!\{).*/, '')
      kinds = USES.select { |_, (any, whole)| code.match?(any) && !code.match?(whole) }.keys
      parts = code.scan(FACT_USE).group_by(&:first).transform_values { |found| found.map(&:last).uniq }
      Uses.new(kinds, parts.key?(nil) ? {} : parts.select { |_, keys| keys.all? })
    end

    # The keys of a fact that the running code uses. None means all.
    #: (String) -> Array[String]
    def self.parts_of(name)
      @uses.parts.fetch(name, [])
    end

    # Runs code that has these uses.
    #: (Uses?) { () -> untyped } -> untyped
    def self.during(uses)
      outer = @uses
      @uses = uses || NONE
      yield
    ensure
      @uses = outer
    end

    #: (Symbol) -> bool
    def self.serves?(kind)
      @uses.kinds.include?(kind)
    end

    #: (^() -> Hash[String, untyped]) { (String) -> untyped } -> void
    def initialize(whole, &read)
      @whole = whole
      @read = read
    end

    #: (untyped, *untyped) -> untyped
    def dig(key, *rest)
      value = @read.call(key) if ::String === key
      rest.empty? ? value : value&.dig(*rest)
    end
    alias [] dig

    #: (untyped) -> bool
    def key?(key)
      !self[key].nil?
    end
    alias has_key? key?
    alias include? key?

    #: () -> bool
    def nil?
      false
    end

    # For other code that the scope was handed to.
    #: (Symbol, *untyped) -> untyped
    def method_missing(name, *args, &block)
      ::Taut::Keyed.during(NONE, &@whole).public_send(name, *args, &block)
    end
  end
end
