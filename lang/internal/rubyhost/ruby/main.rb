# The compile host: runs the Ruby parts of Puppet code for the compiler at the other end of the pipe.
require 'json'

%w[
  wire collections values shim settings library library_bindings rich_data stand_in definitions resource catalog
  compiler keyed variables scope template dispatch functions legacy_functions data_types lookup_context hiera3 schema facts
].each do |name|
  Taut.load("ruby/#{name}.rb")
end

module Taut
  # What the compiler may ask for. A scope arrives as a number that only the compiler understands.
  module Requests
    class << self
      #: (String, Array[String], Hash[String, String]) -> nil
      def configure(environment, modulepath, libs)
        Library.configure(environment, modulepath, libs)
        nil
      end

      #: (bool, String) -> nil
      def begin_compile(debug, version)
        Settings.reset(debug, version)
        [Values, Library, LegacyFunctions, LookupContext].each(&:reset)
        begin_pass
      end

      # The compiler may evaluate the code several times. Each time is a new compile to the functions.
      #: () -> nil
      def begin_pass
        [Functions, Scope, Resource, Compiler].each(&:reset)
        nil
      end

      #: (Integer, String?, String, Hash[String, untyped]?) -> String
      def template(scope, path, key, given)
        Template.render(Scope.for(scope), path, key, given)
      end

      #: (Integer, String, String, Array[untyped], Proc?) -> untyped
      def function(scope, name, path, args, block)
        catch(:no_such_key) { return Functions.call(name, path, Scope.for(scope), args, &block) }
        Wire.ask('lookup_context', nil, args.last, 'not_found', [], nil)
      end

      #: (String, String) -> String
      def signatures(name, path)
        Functions.find(name, path).class.dispatcher.describe
      end

      #: (Integer, String, Array[untyped]) -> untyped
      def legacy_function(scope, name, args)
        Wire.request.function = name
        LegacyFunctions.find(name).call(Scope.for(scope), LegacyFunctions.arguments(args))
      end

      #: (Proc, Array[untyped]) -> untyped
      def block(block, args)
        block.call(*args)
      end

      #: (String, String) -> String
      def data_type(name, path)
        DataTypes.interface(name, path)
      end

      # Decoding has already run the constructor. The answer is the object as that left it.
      #: (untyped) -> untyped
      def initialize_object(object)
        Values.disown(DataTypes.checked(object))
      end

      #: (Integer, untyped, String, Array[untyped], Proc?) -> Array[untyped]
      def object_method(scope, object, name, args, block)
        DataTypes.call_method(Scope.for(scope), object, name, args, &block)
      end

      #: (String) -> String
      def schema(name)
        JSON.generate(Schema.describe(name))
      end

      # Facter remembers what functions and templates have asked it.
      #: () -> nil
      def forget_facts
        Facts.reset
        nil
      end

      #: (bool, Array[String], Array[String]?) -> Hash[String, untyped]
      def facts(afresh, files, names)
        Facts.reset if afresh
        Facts.resolve(files, names)
      end
    end
  end

  Wire.serve
end
