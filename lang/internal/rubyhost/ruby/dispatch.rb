module Taut
  # One dispatch block of a function. Its types stay as source, for the compiler to check.
  class Signature
    Parameter = Struct.new(:type, :name, :required, :repeated)
    attr_reader :method_name, :returns, :mismatch

    #: (Symbol, ?mismatch: bool) -> void
    def initialize(method_name, mismatch: false)
      @method_name = method_name
      @mismatch = mismatch
      # Parameters, and the names of what Puppet puts between them.
      @slots = []
    end

    { param: [true, false], required_param: [true, false], optional_param: [false, false],
      repeated_param: [false, true], optional_repeated_param: [false, true],
      required_repeated_param: [true, true] }.each do |method, (required, repeated)|
      define_method(method) { |type, name| add(Parameter.new(type.to_s, name.to_s, required, repeated)) }
    end

    # The arguments are a type and a name, a name alone, or none.
    { block_param: false, required_block_param: false, optional_block_param: true }.each do |method, optional|
      define_method(method) do |*type_and_name|
        raise ArgumentError, 'a dispatch can have only one block' if @block

        @block = type_and_name.size == 2 ? type_and_name.first.to_s : 'Callable'
        @block_optional = optional
      end
    end

    %i[scope cache compiler script_compiler pal_compiler].each do |injected|
      define_method("#{injected}_param") { @slots << injected }
    end

    #: (untyped) -> void
    def return_type(type)
      @returns = type.to_s
    end

    #: () -> Loader
    def loader
      Loader.new
    end

    # In the form that dispatch.go reads.
    #: () -> Hash[Symbol, untyped]
    def describe
      { parameters: parameters.map(&:to_h), block: @block, block_optional: @block_optional, returns: returns, mismatch: mismatch }
    end

    #: (Scope, Array[untyped]) -> Array[untyped]
    def arguments(scope, args)
      rest = args.dup
      @slots.flat_map { |slot| slot.is_a?(Symbol) ? [injection(slot, scope)] : rest.shift(slot.repeated ? rest.size : 1) }
    end

    private

    #: () -> Array[Parameter]
    def parameters
      @slots.grep(Parameter)
    end

    #: (Parameter) -> void
    def add(parameter)
      last = parameters.last
      raise ArgumentError, "the parameter #{parameter.name} follows a block or a repeated parameter" if @block || last&.repeated
      raise ArgumentError, "the required parameter #{parameter.name} follows an optional one" if parameter.required && last && !last.required

      @slots << parameter
    end

    # Puppet has the other compilers only when Bolt or another program embeds it.
    #: (Symbol, Scope) -> untyped
    def injection(name, scope)
      return scope if name == :scope
      return Functions.cache if name == :cache

      raise ArgumentError, "#{name}_param has no value when a node's catalog is compiled"
    end
  end

  # Chooses among a function's signatures.
  class Dispatcher
    attr_reader :signatures

    #: () -> void
    def initialize
      @signatures = []
      @local_types = {}
    end

    # For a local_types block.
    #: (String) -> void
    def type(declaration)
      name, source = declaration.split('=', 2).map(&:strip)
      raise ArgumentError, "a local type must be written as 'Name = Type', not '#{declaration}'" unless source

      @local_types[name] = source
    end

    #: () -> String
    def describe
      @describe ||= JSON.generate(signatures: signatures.map(&:describe), local_types: @local_types)
    end

    #: (untyped, Scope, Array[untyped]) -> untyped
    def dispatch(function, scope, args, &block)
      index = Wire.ask('dispatch', nil, describe, args.dup.freeze, block)
      signature = signatures[index]
      result = function.send(signature.method_name, *signature.arguments(scope, args), &block)
      raise ArgumentError, result if signature.mismatch

      Wire.ask('check_result', nil, describe, index, result) if signature.returns
      result
    end
  end
end
