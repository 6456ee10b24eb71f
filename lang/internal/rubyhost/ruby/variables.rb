module Taut
  # The variables of one scope that the request under way has read. Each is fetched once, so a nested template
  # gets the very objects that its parent has.
  class Variables
    FACTS = %w[facts ::facts].freeze

    #: (Scope) -> Variables
    def self.of(scope)
      Wire.request.variables[scope.taut_number] ||= new(scope.taut_number)
    end

    #: (Integer) -> void
    def initialize(scope_number)
      @scope_number = scope_number
      @values = {}
      # The names that were not set, each with Wire.effects as it was then.
      @unset = {}
    end

    # Those of the variables that exist.
    #: (Array[String], ?String) -> Hash[String, untyped]
    def read(names, request = 'variables')
      facts = Keyed.serves?(:facts) ? names & FACTS : []
      unread = (names - facts).reject { |name| @values.key?(name) || @unset[name] == Wire.effects }
      remember(Wire.ask(request, @scope_number, unread.freeze), request == 'variables' ? unread : []) unless unread.empty?
      @values.slice(*names).merge!(facts.to_h { |name| [name, keyed_facts] })
    end

    # found holds those of the names that are set.
    #: (Hash[String, untyped], Array[String]) -> void
    def remember(found, names)
      @values.merge!(found) { |_name, known, _again| known }
      names.each { |name| @unset[name] = Wire.effects unless found.key?(name) }
    end

    # For a variable that has just been set, and may hide one that was read.
    #: (String) -> void
    def forget(name)
      @values.delete(name)
    end

    #: () -> Array[String]
    def names_read
      @values.keys | @unset.keys
    end

    # Code that reads scope.to_hash by key tends to try many names, so the small values are fetched together.
    #: () { () -> Hash[String, untyped] } -> Keyed
    def keyed(&whole)
      @scalars ||= Wire.ask('scalar_variables', @scope_number).tap { |found| remember(found, []) }
      Keyed.new(whole) { |name| Keyed.during(Keyed::NONE) { read([name])[name] } unless name.include?('::') || name.match?(/\A\d+\z/) }
    end

    private

    #: () -> Keyed
    def keyed_facts
      Keyed.new(proc { read(['facts'])['facts'] }) { |name| Wire.ask('fact', @scope_number, name, *Keyed.parts_of(name)) }
    end
  end
end
