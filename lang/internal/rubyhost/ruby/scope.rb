module Taut
  # What Ruby code gets in place of Puppet's scope. There is one for each of the compiler's, since functions of the
  # older interface run as its methods and may keep things in its instance variables.
  class Scope
    include StandIn
    include Shim::Logging
    REAL = 'Puppet::Parser::Scope'.freeze

    # These read as undef, with no complaint, where they are not set.
    ALWAYS_THERE = /\A(module_name|caller_module_name|0|[1-9]\d*)\z/.freeze

    class << self
      #: () -> void
      def reset
        @by_number = {}
        @top = nil
      end

      #: (Integer?) -> Scope?
      def for(number)
        number && (@by_number[number] ||= new(number))
      end

      #: () -> Scope
      def top
        @top ||= self.for(Wire.ask('related_scope', nil, 'topscope'))
      end
    end

    # taut_number is how the compiler knows the scope. Its name keeps clear of those that functions choose.
    attr_reader :taut_number, :compiler

    #: (Integer) -> void
    def initialize(number)
      @taut_number = number
      @compiler = Compiler.current
    end

    #: (String, ?untyped) -> untyped
    def lookupvar(name, _position = nil)
      raise Puppet::ParseError, "a variable's name must be a String, not #{name.inspect}" unless name.is_a?(String)

      Variables.of(self).read([name]).fetch(name) { variable_not_found(name) }
    end
    alias [] lookupvar

    #: (String, ?String?) -> nil
    def variable_not_found(name, reason = nil)
      throw :undefined_variable, reason unless name.match?(ALWAYS_THERE)
    rescue UncaughtThrowError
      message = "Ruby code read the variable $#{name}, which is not set"
      raise ArgumentError, message if Puppet[:strict] == :error

      Puppet.warn_once('undefined_variables', name, message) if Puppet[:strict] == :warning
    end

    #: (String) -> bool
    def exist?(name)
      name.is_a?(String) && Wire.ask('has_variable', taut_number, name)
    end

    #: (String) -> bool
    def include?(name)
      catch(:undefined_variable) { return !lookupvar(name).nil? }
      false
    end

    #: (String) -> bool
    def bound?(name)
      name.is_a?(String) && Wire.ask('is_bound', taut_number, name)
    end

    #: (String, untyped, ?Hash[Symbol, untyped]) -> untyped
    def setvar(name, value, options = {})
      raise Puppet::ParseError, "a variable's name must be a String, not #{name.inspect}" unless name.is_a?(String)
      raise Puppet::ParseError, "$#{name} holds a match, and cannot be assigned" if name.match?(/\A\d+\z/)
      raise Unsupported, 'setvar with :ephemeral or :privileged' if options[:ephemeral] || options[:privileged]

      Wire.ask('set_variable', taut_number, name, value)
      Variables.of(self).forget(name)
      value
    end

    #: (String, untyped, ?untyped) -> untyped
    def []=(name, value, _unused = nil)
      setvar(name, value)
    end

    # As in Puppet, include_undef applies to this scope's own variables only.
    #: (?bool, ?bool) -> Hash[String, untyped]
    def to_hash(recursive = true, include_undef = false)
      variables = Variables.of(self)
      return variables.keyed { to_hash } if Keyed.serves?(:scope) && recursive && !include_undef

      Keyed.during(Keyed::NONE) do
        own = Wire.ask('local_names', taut_number)
        names = recursive || is_topscope? ? self['facts'].keys | ['facts'] | Wire.ask('variable_names', taut_number) : own
        variables.read(names).reject { |name, value| value.nil? && !(include_undef && own.include?(name)) }
      end
    end

    #: (Hash[String, untyped]) { (Scope) -> untyped } -> untyped
    def with_local_scope(variables)
      result = nil
      body = proc do
        result = yield self
        nil
      end
      Wire.request.failure = nil
      Wire.ask('with_variables', taut_number, variables, body)
      result
    rescue Wire::Relayed => e
      raise Wire.request.failure&.last || e
    end

    #: () { (Scope) -> untyped } -> untyped
    def with_global_scope
      yield find_global_scope
    end

    #: (untyped, untyped) -> untyped
    def undef_as(replacement, value)
      value.nil? || value == :undef ? replacement : value
    end

    # As in Puppet, args is unfolded with a splat: one value needs no array, and nil is no argument.
    #: (String | Symbol, untyped) -> untyped
    def call_function(name, args, &block)
      Functions.invoke(self, name.to_s, [*args].freeze, &block)
    end

    # type is written as in a reference: "File".
    #: (String) -> Hash[Symbol, Parameter]
    def lookupdefaults(type)
      return {} unless type.is_a?(String)

      Wire.ask('defaults', taut_number, type).to_h { |name, value| [name.to_sym, Parameter.new(name.to_sym, value, nil)] }
    end

    #: () -> Catalog
    def catalog
      compiler.catalog
    end

    #: () -> untyped
    def environment
      Library.environment
    end

    #: (untyped, ?untyped) -> Resource?
    def findresource(type, title = nil)
      catalog.resource(type, title)
    end

    #: () -> Resource
    def resource
      @resource ||= Resource.for(Wire.ask('container', taut_number))
    end

    #: () -> Definition
    def source
      @source ||= resource.resource_type
    end

    #: (String) -> Definition?
    def find_hostclass(name)
      Definitions.new.find_hostclass(name)
    end

    #: (String) -> Definition?
    def find_definition(name)
      Definitions.new.find_definition(name)
    end

    #: (String) -> Definition?
    def lookuptype(name)
      find_definition(name) || find_hostclass(name)
    end

    %w[parent find_global_scope inherited_scope enclosing_scope].each do |relation|
      define_method(relation) { Scope.for(Wire.ask('related_scope', taut_number, relation)) }
    end

    #: (String | Definition) -> Scope?
    def class_scope(name)
      Scope.for(Wire.ask('class_scope', taut_number, Definition === name ? name.name : name))
    end

    #: () -> String?
    def parent_module_name
      parent&.source&.module_name
    end

    #: () -> bool
    def is_topscope?
      equal?(Scope.top)
    end

    #: () -> bool
    def is_classscope?
      resource.class?
    end

    #: () -> bool
    def is_nodescope?
      resource.type == 'Node'
    end

    #: () -> String
    def to_s
      "Scope(#{resource})"
    end
    alias inspect to_s

    # Puppet's own, and not Kernel's: the class of the error may come first, and its cause last.
    #: (*untyped) -> bot
    def fail(*words)
      type = words.first.is_a?(Class) ? words.shift : Puppet::Error
      words.pop if words.size > 1
      raise type, words.join(' ')
    end

    private

    #: (Symbol, *untyped) -> untyped
    def method_missing(method, *args, &block)
      return super unless method.start_with?('function_')

      name = method.to_s.delete_prefix('function_')
      function = LegacyFunctions.find_for_method(name, args.first)
      raise NoMethodError.new("no function of the older interface is named #{name}; use call_function('#{name}', [...])", method) unless function
      raise ArgumentError, "#{method} takes its arguments in one array: #{method}([...])" unless args.first.is_a?(Array)

      function.call(self, args.first)
    end

    #: (Symbol, bool) -> bool
    def respond_to_missing?(method, _private)
      method.start_with?('function_') ? LegacyFunctions.loaded?(method.to_s.delete_prefix('function_')) : super
    end
  end
end
