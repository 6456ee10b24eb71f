module Taut
  # Stands in for $facts or scope.to_hash in code whose text only ever asks it for single keys, and fetches just
  # those: the whole is slow to send, and runs every custom fact.
  class Keyed < BasicObject
    USES = {
      facts: [/[@'":]facts\b/, /[@'":]facts\b(?!(['"][\])])?(\[|\.dig\())/],
      scope: [/to_hash/, /\bto_hash(?!\[|\.(has_key|key|include)\?)/]
    }.freeze

    # Which of :facts and :scope the code reads, and only by key.
    #: (String) -> Array[Symbol]
    def self.kinds(code)
      code = code.scrub.gsub(/^\s*#(?!\{).*/, '')
      USES.select { |_, (any, whole)| code.match?(any) && !code.match?(whole) }.keys
    end

    # Runs code that reads these kinds only by key.
    #: (Array[Symbol]) { () -> untyped } -> untyped
    def self.during(kinds)
      outer = @kinds
      @kinds = kinds
      yield
    ensure
      @kinds = outer
    end

    #: (Symbol) -> bool
    def self.serves?(kind)
      !@kinds.nil? && @kinds.include?(kind)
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
      ::Taut::Keyed.during([], &@whole).public_send(name, *args, &block)
    end
  end
end
