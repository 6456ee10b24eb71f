module Taut
  # Functions written with Puppet::Functions.create_function, and calls from Ruby to any function.
  module Functions
    LOOKUPS = %w[lookup hiera hiera_array hiera_hash].freeze

    # Keeps a hash for each function that asks for one, for the length of a pass.
    class Cache
      #: (untyped) -> Hash[untyped, untyped]
      def retrieve(owner)
        (@hashes ||= {}.compare_by_identity)[owner] ||= {}
      end
    end

    # What the body of create_function can call.
    module Declarations
      attr_accessor :name, :keyed

      #: () -> Dispatcher
      def dispatcher
        @dispatcher ||= Dispatcher.new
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

      #: () -> Loader
      def loader
        Loader.new
      end

      # With no dispatch block, the method of the function's own name takes whatever Ruby lets it.
      #: () -> void
      def dispatch_by_name
        method_name = name.split('::').last
        kinds = instance_method(method_name).parameters.group_by(&:first)
        dispatch(method_name) do
          kinds[:req]&.each { |_, label| param('Any', label) }
          kinds[:opt]&.each { |_, label| optional_param('Any', label) }
          kinds[:rest]&.each { |_, label| repeated_param('Any', label) }
        end
      end
    end

    # What the methods of a function can call.
    module Calls
      #: (Scope, *untyped) -> untyped
      def call(scope, *args, &block)
        self.class.dispatcher.dispatch(self, scope, args, &block)
      end

      #: () -> Scope
      def closure_scope
        Scope.top
      end

      #: () -> Loader
      def loader
        Loader.new
      end

      #: (String, *untyped) -> untyped
      def call_function(name, *args, &block)
        closure_scope.call_function(name, args, &block)
      end

      #: (Scope, String, *untyped) -> untyped
      def call_function_with_scope(scope, name, *args, &block)
        scope.call_function(name, args, &block)
      end

      protected

      #: (Scope, String, Array[untyped]) -> untyped
      def internal_call_function(scope, name, args, &block)
        scope.call_function(name, args, &block)
      end
    end

    # Puppet::Functions::Function and InternalFunction, until the library is loaded.
    class Function
      #: (untyped, untyped) -> void
      def initialize(_closure_scope, _loader); end
    end

    # Takes over the definitions in files that this host evaluates, and leaves the library its own.
    module Definition
      #: (String | Symbol, ?Class) { () -> void } -> Class
      def create_function(name, *base, &body)
        return super unless Functions.evaluating?(body)

        function = Class.new(base.first || Function).extend(Declarations).include(Calls)
        function.name = name.to_s
        function.class_eval(&body)
        function.dispatch_by_name if function.dispatcher.signatures.empty?
        function
      end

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
      #: (String, String) -> untyped
      def find(name, path)
        @instances[name] ||= (@classes[[name, path]] ||= define(name, path)).new(nil, Loader.new)
      end

      # Runs a function for the compiler.
      #: (String, String, Scope, Array[untyped]) -> untyped
      def call(name, path, scope, args, &block)
        Wire.request.function = name
        function = find(name, path)
        Keyed.during(function.class.keyed) { function.call(scope, *args, &block) }
      end

      # Calls any function for Ruby code. A nested template is rendered without the compiler, which is quicker.
      #: (Scope, String, Array[untyped]) -> untyped
      def invoke(scope, name, args, &block)
        return render(scope, name, args) if %w[template inline_template].include?(name) && !args.empty? && args.all?(String)

        Wire.request.failure = nil
        Wire.ask('invoke', scope.taut_number, name, args, block)
      rescue Puppet::ParseError => e
        raise e.is_a?(Wire::Relayed) ? as_in_puppet(e, name) : e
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

      #: (Scope, String, Array[String]) -> String
      def render(scope, name, args)
        args.map do |arg|
          path, key = name == 'template' ? Wire.ask('template', nil, arg) : [nil, arg]
          Template.render(scope, path, key)
        end.join
      rescue StandardError => e
        raise if e.is_a?(Puppet::ParseError)

        raise Puppet::ParseError, Wire.summary(e), e.backtrace
      end

      # Code may rescue a failed call by the class of the exception.
      #: (Exception, String) -> Exception
      def as_in_puppet(error, name)
        function, original = Wire.request.failure
        return original if function == name
        return Wire.relayed_as(error, Puppet::DataBinding::LookupError) if LOOKUPS.include?(name)
        return Wire.relayed_as(error, ArgumentError) unless Wire.ask('has_function', nil, name)

        error
      end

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

        function.tap { function.keyed = Keyed.uses(code) }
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
