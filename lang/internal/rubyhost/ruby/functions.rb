module Taut
  # Functions written with Puppet::Functions.create_function. The compiler checks their types.
  module Functions
    # One dispatch block.
    class Signature
      Parameter = Struct.new(:type, :name, :required, :repeated)
      attr_reader :method_name, :returns, :mismatch

      #: (Symbol, ?mismatch: bool) -> void
      def initialize(method_name, mismatch: false)
        @method_name = method_name
        @mismatch = mismatch
        @slots = []
      end

      { param: [true, false], required_param: [true, false], optional_param: [false, false],
        repeated_param: [false, true], optional_repeated_param: [false, true],
        required_repeated_param: [true, true] }.each do |method, (required, repeated)|
        define_method(method) { |type, name| @slots << Parameter.new(type.to_s, name.to_s, required, repeated) }
      end

      { block_param: 'required', required_block_param: 'required', optional_block_param: 'optional' }.each do |method, need|
        define_method(method) { |*| @block = need }
      end

      %i[scope cache].each { |injected| define_method("#{injected}_param") { @slots << injected } }

      #: (untyped) -> void
      def return_type(type)
        @returns = type.to_s
      end

      # In the form that the compiler reads.
      #: () -> Array[untyped]
      def describe
        [@slots.grep(Parameter).map(&:to_a), @block, @mismatch]
      end

      #: (Scope, Array[untyped]) -> Array[untyped]
      def arguments(scope, args)
        rest = args.dup
        @slots.flat_map do |slot|
          next [slot == :scope ? scope : Functions.cache] if slot.is_a?(Symbol)

          rest.shift(slot.repeated ? rest.size : 1)
        end
      end
    end

    # Keeps a hash for each function that asks for one, for the length of a compile.
    class Cache
      #: (untyped) -> Hash[untyped, untyped]
      def retrieve(owner)
        (@hashes ||= {}.compare_by_identity)[owner] ||= {}
      end
    end

    # Chooses among a function's signatures.
    Dispatcher = Struct.new(:signatures, :aliases) do
      #: (String) -> void
      def type(declaration)
        aliases.store(*declaration.split('=', 2).map(&:strip))
      end

      #: (Function, Scope, Array[untyped]) -> untyped
      def dispatch(function, scope, args, &block)
        signature = signatures[Wire.ask('dispatch', nil, signatures.map(&:describe), aliases, args, !block.nil?)]
        result = function.send(signature.method_name, *signature.arguments(scope, args), &block)
        raise ArgumentError, result if signature.mismatch

        Wire.ask('check_result', nil, signature.returns, aliases, result) if signature.returns
        result
      end
    end

    # The superclass of every function.
    class Function
      class << self
        attr_accessor :name, :keyed

        #: () -> Dispatcher
        def dispatcher
          @dispatcher ||= Dispatcher.new([], {})
        end

        #: (Symbol) { () -> void } -> void
        def dispatch(method_name, &block)
          dispatcher.signatures << Signature.new(method_name).tap { |signature| signature.instance_eval(&block) }
        end

        #: (Symbol) { () -> void } -> void
        def argument_mismatch(method_name, &block)
          dispatcher.signatures << Signature.new(method_name, mismatch: true).tap { |signature| signature.instance_eval(&block) }
        end

        #: () { () -> void } -> void
        def local_types(&block)
          dispatcher.instance_eval(&block)
        end

        # With no dispatch block, the method of the function's own name takes whatever Ruby lets it.
        #: () -> void
        def dispatch_by_name
          method_name = name.split('::').last
          kinds = { req: :param, opt: :optional_param, rest: :repeated_param }
          parameters = instance_method(method_name).parameters.select { |kind, _| kinds.key?(kind) }
          dispatch(method_name) { parameters.each { |kind, label| send(kinds[kind], 'Any', label) } }
        end
      end

      #: (*untyped) -> void
      def initialize(*); end

      #: (Scope, *untyped) -> untyped
      def call(scope, *args, &block)
        self.class.dispatcher.dispatch(self, scope.keyed(self.class.keyed), args, &block)
      end

      #: () -> Scope
      def closure_scope
        Scope.new(nil).keyed(self.class.keyed)
      end

      #: () -> untyped
      def loader
        Library.with_loaders(&:itself)
      end

      #: (String, *untyped) -> untyped
      def call_function(name, *args, &block)
        closure_scope.call_function(name, args, &block)
      end

      #: (Scope, String, *untyped) -> untyped
      def call_function_with_scope(scope, name, *args, &block)
        scope.call_function(name, args, &block)
      end
    end

    # Takes over the definitions in files that this host evaluates, and leaves the library its own.
    module Definition
      #: (String | Symbol, ?Class) { () -> void } -> Class
      def create_function(name, *, &body)
        return super unless Functions.evaluating?(body)

        Class.new(Function).tap do |function|
          function.name = name.to_s
          function.class_eval(&body)
          function.dispatch_by_name if function.dispatcher.signatures.empty?
        end
      end

      # These only ever appear as create_function's second argument.
      #: (Symbol) -> untyped
      def const_missing(name)
        %i[Function InternalFunction].include?(name) ? Function : super
      end
    end
    Puppet::Functions.singleton_class.prepend(Definition)

    @classes = {}
    @evaluating = []

    class << self
      attr_reader :cache

      #: () -> void
      def reset
        @instances = {}
        @cache = Cache.new
      end

      # An empty path means a function that comes with Puppet's library.
      #: (String, String) -> Function
      def find(name, path)
        @instances[name] ||= (@classes[[name, path]] ||= define(name, path)).new(nil, nil)
      end

      #: (String, String) -> untyped
      def evaluate(path, code)
        @evaluating.push(path)
        Library.prepare(path, code)
        TautFunctionFile.blank_binding.eval(code, path)
      ensure
        @evaluating.pop
      end

      #: (Proc) -> bool
      def evaluating?(body)
        @evaluating.include?(body.source_location.first)
      end

      private

      #: (String, String) -> Class
      def define(name, path)
        if path.empty?
          Library.load
          path = File.join(Puppet.method(:initialize_settings).source_location.first.delete_suffix('.rb'), 'functions', "#{name}.rb")
        end
        code = Wire.ask('source', nil, path)
        function = evaluate(path, code)
        unless function.is_a?(Class) && function.name == name
          raise ArgumentError, "#{path} must end with Puppet::Functions.create_function(:'#{name}')"
        end

        function.tap { function.keyed = Keyed.kinds(code) }
      end
    end
  end
end

# Holds the constants that function files define.
module TautFunctionFile
  #: () -> Binding
  def self.blank_binding
    binding
  end
end
