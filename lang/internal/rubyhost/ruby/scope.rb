module Taut
  # What Ruby code gets in place of Puppet's scope. It lives for one request, and keeps the variables that it
  # has read, so that a nested template sees what its parent did to them.
  class Scope
    include Shim::Logging

    # stdlib's versions of these would load Puppet's library, so the compiler's are asked first.
    NATIVE = %w[defined_with_params ensure_resource getparam].freeze

    # number is nil for the top scope.
    #: (Integer?) -> void
    def initialize(number)
      @number = number
      @variables = {}
      @fingerprints = {}
      # The names that were not set, with Wire.effects as it was then.
      @unset = {}
      @keyed = []
      @once = {}
    end

    # The same scope, for code that reads these of :facts and :scope only a key at a time.
    #: (Array[Symbol]) -> Scope
    def keyed(kinds)
      kinds == @keyed ? self : dup.tap { |scope| scope.instance_variable_set(:@keyed, kinds) }
    end

    # In Puppet, code that changes a variable's value in place changes it for the rest of the compile.
    #: () { (Scope) -> untyped } -> untyped
    def keeping_changes
      result = yield self
      @fingerprints.each do |name, fingerprint|
        Wire.ask('replace_variable', @number, name, @variables[name]) unless @variables[name].hash == fingerprint
      end
      result
    end

    #: (String, untyped) -> untyped
    def remember(name, value)
      @fingerprints[name] = value.hash if value.is_a?(String) || value.is_a?(Array) || value.is_a?(Hash)
      @variables[name] = value
    end

    #: () -> Array[String]
    def remembered_names
      @variables.keys | @unset.keys
    end

    #: (Array[String]) -> void
    def remember_unset(names)
      names.each { |name| @unset[name] = Wire.effects unless @variables.key?(name) }
    end

    # Those of the variables that exist.
    #: (Array[String], ?String) -> Hash[String, untyped]
    def variables(names, request = 'variables')
      return {} if names.empty?

      facts = @keyed.include?(:facts) ? names & %w[facts ::facts] : []
      unread = (names - facts).reject { |name| @variables.key?(name) || @unset[name] == Wire.effects }
      Wire.ask(request, @number, unread).each { |name, value| remember(name, value) } unless unread.empty?
      remember_unset(unread) if request == 'variables'
      @variables.slice(*names).merge!(facts.to_h { |name| [name, keyed_facts] })
    end

    #: (String, ?untyped) -> untyped
    def lookupvar(name, _options = nil)
      raise Puppet::ParseError, "a variable's name must be a String, not #{name.inspect}" unless name.is_a?(String)

      variables([name]).fetch(name) do
        throw :undefined_variable
      rescue UncaughtThrowError
        Wire.tell('undefined', name)
      end
    end
    alias [] lookupvar

    #: (String) -> bool
    def exist?(name)
      variables([name]).key?(name)
    end

    #: (String) -> bool
    def include?(name)
      !variables([name])[name].nil?
    end

    #: (String, untyped, ?untyped) -> untyped
    def setvar(name, value, _options = nil)
      Wire.ask('set_variable', @number, name, value)
      remember(name, value)
    end
    alias []= setvar

    #: (?bool, ?bool) -> Hash[String, untyped]
    def to_hash(_recursive = true, include_undef = false)
      whole = keyed([])
      return whole.keyed_variables if @keyed.include?(:scope) && !include_undef

      all = whole.variables(Wire.ask('variable_names', @number) | whole['facts'].keys | ['facts'])
      include_undef ? all : all.compact
    end

    #: (String | Symbol, Array[untyped]) -> untyped
    def call_function(name, args, &block)
      args = [*args]
      case name.to_s
      when 'template' then args.map { |file| Template.render(self, *Wire.ask('template', nil, file)) }.join
      when 'inline_template' then args.map { |text| Template.render(self, nil, text) }.join
      else Wire.ask('invoke', @number, name.to_s, args, block)
      end
    end

    #: (String) -> Hash[Symbol, Default]
    def lookupdefaults(type)
      Wire.ask('defaults', @number, type).to_h { |name, value| [name.to_sym, Default.new(name.to_sym, value)] }
    end

    #: () -> Catalog
    def catalog
      Catalog.new
    end

    #: (untyped, ?String?) -> Resource?
    def findresource(type, title = nil)
      catalog.resource(type, title)
    end

    #: () -> Resource
    def resource
      Resource.new(*Wire.ask('container', @number))
    end

    #: () -> Array[String]
    def tags
      resource.tags
    end

    #: () -> Source
    def source
      owner = resource
      kind, name = owner.type == 'Class' ? [:hostclass, owner.title] : [:definition, owner.type]
      Source.new(kind, name.downcase.sub(/\Amain\z/, ''), self['module_name'])
    end

    #: () -> String?
    def parent_module_name
      self['caller_module_name']
    end

    #: () -> untyped
    def environment
      Library.environment
    end

    # The compiler's catalog, environment and findresource are the scope's too.
    #: () -> Scope
    def compiler
      self
    end

    #: () -> Scope
    def topscope
      Scope.new(nil)
    end
    alias find_global_scope topscope

    #: () -> String
    def to_s
      "Scope(#{resource})"
    end

    #: () -> String
    def inspect
      "taut's stand-in for Puppet's scope"
    end

    protected

    # Such code tends to try many names, so the small values are fetched together.
    #: () -> Keyed
    def keyed_variables
      @once[:scalars] ||= Wire.ask('scalar_variables', @number).each { |name, value| remember(name, value) unless @variables.key?(name) }
      Keyed.new(method(:to_hash)) { |name| variables([name])[name] unless name.include?('::') }
    end

    private

    #: () -> Keyed
    def keyed_facts
      Keyed.new(-> { keyed([])['facts'] }) { |name| Wire.ask('fact', @number, name) }
    end

    #: (String) -> void
    def fail(message)
      raise Puppet::Error, message
    end

    #: (Symbol, *untyped) -> untyped
    def method_missing(method, *args, &block)
      return super unless method.start_with?('function_')

      name = method.to_s.delete_prefix('function_')
      raise ArgumentError, "#{method} takes its arguments in one array: #{method}([...])" unless args.first.is_a?(Array)

      function = LegacyFunctions.find(name) unless NATIVE.include?(name)
      function ? function.call(self, args.first) : call_function(name, args.first, &block)
    end

    #: (Symbol, bool) -> bool
    def respond_to_missing?(method, _private)
      method.start_with?('function_') && Wire.ask('has_function', nil, method.to_s.delete_prefix('function_'))
    end
  end
end
