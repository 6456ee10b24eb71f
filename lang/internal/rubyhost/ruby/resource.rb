module Taut
  # An attribute of a resource, or a resource default.
  class Parameter
    include StandIn
    REAL = 'Puppet::Parser::Resource::Param'.freeze

    attr_reader :name, :value

    # resource is nil for a default.
    #: (Symbol, untyped, Resource?) -> void
    def initialize(name, value, resource)
      @name = name
      @value = value
      @resource = resource
    end

    #: (untyped) -> void
    def value=(value)
      raise Unsupported, 'changing a resource default' unless @resource

      @resource[name] = @value = value
    end

    #: () -> String
    def to_s
      "#{name} => #{value}"
    end
  end

  # A declared resource. It holds nothing but its name, so what it answers is always current.
  class Resource
    include StandIn
    include Enumerable
    include Shim::Logging
    REAL = 'Puppet::Parser::Resource'.freeze
    RELATIONSHIPS = %i[before subscribe notify require].freeze

    State = Struct.new(:file, :line, :virtual, :exported, :evaluated, :tags, :definition)

    class << self
      #: () -> void
      def reset
        @by_number = {}
      end

      # There is one object for each resource, as in Puppet.
      #: ([Integer, String, String]?) -> Resource?
      def for(handle)
        handle && (@by_number[handle.first] ||= new(*handle))
      end
    end

    # number is how the compiler knows it.
    attr_reader :number, :type, :title

    #: (Integer, String, String) -> void
    def initialize(number, type, title)
      @number = number
      @type = type.freeze
      @title = type == 'Class' && title == 'main' ? :main : title.freeze
    end

    #: (String | Symbol) -> untyped
    def [](name)
      name = name.to_sym
      name == :title ? title : ask('parameter', name.to_s).fetch(name.to_s)
    end

    #: (untyped, ?untyped) -> void
    def set_parameter(parameter, value = nil)
      return set_parameter(parameter.name, parameter.value) unless parameter.is_a?(String) || parameter.is_a?(Symbol)

      ask('set', parameter.to_s, value)
    end
    alias []= set_parameter

    #: (Symbol) -> Parameter?
    def delete(name)
      parameters[name]&.tap { ask('delete', name.to_s) }
    end

    # Storing into this hash would not reach the compiler, so that is refused.
    #: () -> Hash[Symbol, Parameter]
    def parameters
      all = ask('parameters').to_h { |name, value| [name.to_sym, Parameter.new(name.to_sym, value, self)] }
      Catalog.read_only(all, 'resource.parameters')
    end

    %i[keys length empty? has_key?].each do |method|
      define_method(method) { |*args| parameters.public_send(method, *args) }
    end

    #: () { (Symbol, Parameter) -> void } -> untyped
    def each
      parameters.each { |name, parameter| yield name, parameter }
    end

    #: () { (Parameter) -> void } -> untyped
    def eachparam(&block)
      parameters.each_value(&block)
    end

    #: (String | Symbol) -> bool
    def include?(name)
      name = name.to_s.downcase.to_sym
      namevars = title_attributes.keys
      has_key?(name == :name && namevars.size == 1 ? namevars.first : name)
    end

    #: () -> Hash[Symbol, untyped]
    def to_hash
      given = ask('parameters').compact.to_h do |name, value|
        listed = value.is_a?(Array) && RELATIONSHIPS.include?(name.to_sym)
        [name.to_sym, listed ? value.flatten.compact : value]
      end
      title_attributes.merge(given)
    end

    #: () -> untyped
    def name
      self[:name] || title
    end

    #: () -> String
    def ref
      "#{type}[#{title}]"
    end
    alias to_s ref
    alias to_ref ref
    alias path ref

    #: () -> String
    def inspect
      "#{ref}#{to_hash.inspect}"
    end

    #: (untyped) -> bool
    def ==(other)
      equal?(other) || (other.respond_to?(:title) && type == other.type && title == other.title && to_hash == other.to_hash)
    end

    #: (*untyped) -> void
    def tag(*names)
      ask('tag', names.flatten.compact.map(&:to_s))
    end

    #: () -> untyped
    def tags
      Catalog.tag_set(state.tags)
    end

    # A resource also has the tags of whatever declared it.
    #: (*untyped) -> bool
    def tagged?(*names)
      return true if (state.tags & names.map { |tag| tag.to_s.downcase }).any?

      container = scope.resource
      !container.equal?(self) && container.tagged?(*names)
    end

    %i[virtual exported evaluated].each do |flag|
      define_method(flag) { state[flag] }
      alias_method :"#{flag}?", flag
    end

    #: () -> String?
    def file
      state.file
    end

    #: () -> Integer?
    def line
      state.then { |known| known.line if known.file }
    end

    #: () -> bool
    def class?
      type == 'Class'
    end

    #: () -> bool
    def stage?
      type == 'Stage'
    end

    #: () -> bool
    def builtin_type?
      state.definition.nil?
    end
    alias builtin? builtin_type?

    #: () -> untyped
    def resource_type
      fields = state.definition
      fields ? Definition.new(*fields) : Definitions.new.resource_type(type.downcase)
    end

    # The scope that declared it.
    #: () -> Scope
    def scope
      Scope.for(ask('scope'))
    end

    #: () -> Catalog
    def catalog
      Compiler.current.catalog
    end

    #: () -> untyped
    def environment
      Library.environment
    end

    #: () -> Resource?
    def resolve
      catalog.resource(ref)
    end

    private

    #: () -> State
    def state
      State.new(*ask('state'))
    end

    #: () -> Hash[Symbol, String]
    def title_attributes
      ask('title_attributes').transform_keys(&:to_sym)
    end

    #: (String, *untyped) -> untyped
    def ask(name, *args)
      Wire.ask("resource_#{name}", nil, number, *args)
    end
  end
end
