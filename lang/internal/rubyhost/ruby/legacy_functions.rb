module Taut
  # Functions written with Puppet::Parser::Functions.newfunction. Their bodies run as methods of the scope.
  module LegacyFunctions
    # A module's function.
    Function = Struct.new(:name, :body, :arity, :rvalue, :keyed) do
      #: (Scope, Array[untyped]) -> untyped
      def call(scope, args)
        least = arity.negative? ? -arity - 1 : arity
        if args.size < least || (arity >= 0 && args.size > arity)
          raise ArgumentError, "#{name} takes #{'at least ' if arity.negative?}#{least} argument(s), got #{args.size}"
        end

        result = Keyed.during(keyed) { body.bind_call(scope, args) }
        LegacyFunctions.deep_map(result) { |leaf| leaf unless leaf == :undef } if rvalue
      end
    end

    # A function that the compiler has, as Ruby code reaches it through this interface.
    Builtin = Struct.new(:name, :arity, :rvalue) do
      #: (Scope, Array[untyped]) -> untyped
      def call(scope, args)
        result = scope.call_function(name, args)
        result if rvalue
      end
    end

    # A function of Puppet's that has moved to the newer interface. It is still found here, but only to fail.
    Moved = Struct.new(:name, :arity, :rvalue) do
      #: (Scope, Array[untyped]) -> bot
      def call(_scope, _args)
        raise Puppet::ParseError, "function_#{name} is no longer there; use call_function('#{name}', [...])"
      end
    end

    statements = { 'contain' => -2, 'create_resources' => -3, 'fail' => -1, 'include' => -2, 'realize' => -2, 'require' => -2, 'tag' => -2 }
    statements.merge!(%w[debug info notice warning err alert emerg crit].to_h { |level| [level, -1] })
    rvalues = {
      'digest' => 1, 'file' => -2, 'fqdn_rand' => -2, 'generate' => -2, 'inline_template' => -2, 'md5' => 1, 'scanf' => 2, 'sha1' => 1,
      'sha256' => 1, 'shellquote' => -1, 'sprintf' => -2, 'tagged' => -2, 'template' => -2, 'versioncmp' => 2
    }
    moved = %w[
      assert_type binary_file break defined dig each epp filter find_file hiera hiera_array hiera_hash hiera_include inline_epp
      lest lookup map match new next reduce regsubst return reverse_each slice split step strftime then type with
    ]
    CORE = [
      *statements.map { |name, arity| Builtin.new(name, arity, false) },
      *rvalues.map { |name, arity| Builtin.new(name, arity, true) },
      *moved.map { |name| Moved.new(name, -1, true) }
    ].to_h { |function| [function.name, function] }.freeze

    # stdlib's code for these loads Puppet's library, so they go through the compiler, which may have a copy.
    # The value is whether the function has a result.
    OFTEN_BUILT_IN = { 'defined_with_params' => true, 'getparam' => true, 'ensure_resource' => false }.freeze

    # Values that this older interface hands over as text.
    TEXTUAL = /\A(SemanticPuppet::Version|Puppet::Pops::Time::|Puppet::Pops::Types::PBinaryType::Binary)/.freeze

    # Puppet::Parser::Functions.autoloader.
    class Autoloader
      #: (String | Symbol, ?untyped) -> bool
      def load(name, _environment = nil)
        !LegacyFunctions.find(name.to_s).nil?
      end

      #: (String | Symbol) -> bool
      def loaded?(name)
        LegacyFunctions.loaded?(name.to_s)
      end

      # A function is loaded when it is first used, so there is nothing to do beforehand.
      #: (?untyped) -> nil
      def loadall(_environment = nil); end
    end

    # Takes over the definitions in modules, and leaves the library its own.
    module Definition
      #: (String | Symbol, ?Hash[Symbol, untyped]) { (Array[untyped]) -> untyped } -> untyped
      def newfunction(name, options = {}, &body)
        Library.user_code?(body.source_location.join(':')) ? LegacyFunctions.define(name.to_s, options, body) : super
      end

      #: (String | Symbol, ?untyped) -> (String | false)
      def function(name, _environment = nil)
        LegacyFunctions.find(name.to_s) ? "function_#{name}" : false
      end

      #: (String | Symbol, ?untyped) -> bool
      def rvalue?(name, _environment = nil)
        LegacyFunctions.loaded?(name.to_s) && LegacyFunctions.find(name.to_s).rvalue
      end

      #: (String | Symbol, ?untyped) -> Integer
      def arity(name, _environment = nil)
        LegacyFunctions.loaded?(name.to_s) ? LegacyFunctions.find(name.to_s).arity : -1
      end

      #: () -> Autoloader
      def autoloader
        Autoloader.new
      end
    end
    Puppet::Parser::Functions.singleton_class.prepend(Definition)

    # The functions that each file defines. Those of files that were required, and so run only once, are under nil.
    @by_path = { nil => {} }

    class << self
      #: () -> void
      def reset
        @paths = Hash.new { |paths, name| paths[name] = Wire.ask('legacy_function', nil, name) }
        @loaded = {}
      end

      # Loads a function if need be. It is nil if there is none of this name.
      #: (String) -> untyped
      def find(name)
        @loaded.fetch(name) do
          path = @paths[name]
          next @loaded[name] = CORE[name] if path.nil? && CORE.key?(name)
          next @by_path[nil][name] if path.nil?

          load_file(path)
          @loaded[name] or raise ArgumentError, "#{path} must call newfunction(:#{name})"
        end
      end

      # The function for scope.function_name(args). The compiler would turn an undef argument into an empty string,
      # which this way of calling does not.
      #: (String, untyped) -> untyped
      def find_for_method(name, args)
        through_compiler = OFTEN_BUILT_IN.key?(name) && @paths[name] && args.is_a?(Array) && args.none?(nil)
        through_compiler ? Builtin.new(name, -1, OFTEN_BUILT_IN[name]) : find(name)
      end

      #: (String) -> bool
      def loaded?(name)
        @loaded.key?(name)
      end

      #: (String, Hash[Symbol, untyped], Proc) -> Hash[Symbol, untyped]
      def define(name, options, body)
        type = options[:type] || :statement
        raise Puppet::DevError, "the type of #{name} must be :rvalue or :statement" unless %i[rvalue statement].include?(type)

        holder = Module.new { define_method(:body, &body) }
        function = Function.new(name, holder.instance_method(:body), options[:arity] || -1, type == :rvalue, [])
        path = body.source_location.first if Functions.evaluating?(body)
        (@by_path[path] ||= {})[name] = function
        { arity: function.arity, type: type, name: "function_#{name}" }
      end

      # The arguments are copies. Undef is an empty string, except inside a collection.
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

      # A file may define more functions than the one that it is named for. The compiler can call them from now on.
      #: (String) -> void
      def load_file(path)
        evaluate(path) unless @by_path.key?(path)
        defined = @by_path[nil].merge(@by_path.fetch(path, {}))
        @loaded.merge!(defined)
        Wire.tell('legacy_functions', path, defined.keys)
      end

      #: (String) -> void
      def evaluate(path)
        code = Wire.ask('source', nil, path)
        Functions.evaluate(path, code)
        (@by_path[path] ||= {}).each_value { |function| function.keyed = Keyed.uses(code) }
      rescue Exception # Half a file is no better than none.
        @by_path.delete(path)
        raise
      end

      #: (untyped) -> untyped
      def argument(leaf)
        case leaf.class.name
        when 'String' then leaf.frozen? ? leaf.dup : leaf
        when 'Regexp' then leaf.inspect
        when TEXTUAL then leaf.to_s
        when 'Puppet::Pops::Types::PClassType' then Puppet::Resource.new('class', leaf.class_name)
        when 'Puppet::Pops::Types::PResourceType' then Puppet::Resource.new(leaf.type_name, leaf.title.to_s)
        when 'Puppet::Pops::Types::Iterator' then raise Puppet::Error, 'this function takes no iterator; turn it into an array with Array()'
        else leaf
        end
      end
    end
  end
end
