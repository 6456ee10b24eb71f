module Taut
  # Functions written with Puppet::Parser::Functions.newfunction. Their bodies run as methods of the scope.
  module LegacyFunctions
    Function = Struct.new(:name, :body, :arity, :rvalue, :keyed) do
      #: (Scope, Array[untyped]) -> untyped
      def call(scope, args)
        least = arity.negative? ? -arity - 1 : arity
        if args.size < least || (arity >= 0 && args.size > arity)
          raise ArgumentError, "#{name} takes #{'at least ' if arity.negative?}#{least} argument(s), got #{args.size}"
        end

        result = body.bind_call(scope.keyed(keyed), args)
        LegacyFunctions.deep_map(result) { |leaf| leaf unless leaf == :undef } if rvalue
      end
    end

    # Takes over the definitions in files that this host evaluates, and leaves the library its own.
    module Definition
      # Functions load on first use, so code that loads them beforehand has nothing to do.
      class Autoloader
        %i[load loadall loaded?].each { |method| define_method(method) { |*| true } }
      end

      #: (String | Symbol, ?Hash[Symbol, untyped]) { (Array[untyped]) -> untyped } -> untyped
      def newfunction(name, options = {}, &body)
        Functions.evaluating?(body) ? LegacyFunctions.define(name.to_s, options, body) : super
      end

      #: (String | Symbol, ?untyped) -> (String | false)
      def function(name, _environment = nil)
        Wire.ask('has_function', nil, name.to_s) && "function_#{name}"
      end

      #: () -> Autoloader
      def autoloader
        Autoloader.new
      end
    end
    Puppet::Parser::Functions.singleton_class.prepend(Definition)

    # Values that this older interface hands over as text.
    TEXTUAL = /\A(SemanticPuppet::Version|Puppet::Pops::Time::|Puppet::Pops::Types::PBinaryType::Binary)/.freeze

    @defined = {}
    @by_path = {}

    class << self
      #: () -> void
      def reset
        @paths = Hash.new { |paths, name| paths[name] = Wire.ask('legacy_function', nil, name) }
      end

      # A module's function of this name, or nil.
      #: (String) -> Function?
      def find(name)
        path = @paths[name] or return
        @by_path[path] ||= begin
          @defined.delete(name)
          code = Wire.ask('source', nil, path)
          Functions.evaluate(path, code)
          raise ArgumentError, "#{path} must call newfunction(:#{name})" unless @defined.key?(name)

          @defined[name].tap { |function| function.keyed = Keyed.kinds(code) }
        end
      end

      #: (String, Hash[Symbol, untyped], Proc) -> Function
      def define(name, options, body)
        holder = Module.new { define_method(:body, &body) }
        @defined[name] = Function.new(name, holder.instance_method(:body), options[:arity] || -1, options[:type] == :rvalue)
      end

      # Undef is an empty string, except inside a collection.
      #: (Array[untyped]) -> Array[untyped]
      def arguments(args)
        args.map { |arg| arg.nil? ? +'' : deep_map(arg) { |leaf| argument(leaf) } }
      end

      #: (untyped) { (untyped) -> untyped } -> untyped
      def deep_map(object, &convert)
        case object
        when Array then object.map { |item| deep_map(item, &convert) }
        when Hash then object.to_h { |key, item| [deep_map(key, &convert), deep_map(item, &convert)] }
        else yield object
        end
      end

      private

      #: (untyped) -> untyped
      def argument(leaf)
        case leaf.class.name
        when 'Regexp' then leaf.inspect
        when TEXTUAL then leaf.to_s
        when 'Puppet::Pops::Types::PClassType' then Puppet::Resource.new('class', leaf.class_name)
        when 'Puppet::Pops::Types::PResourceType' then Puppet::Resource.new(leaf.type_name, leaf.title.to_s)
        else leaf
        end
      end
    end
  end
end
