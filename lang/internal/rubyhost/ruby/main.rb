# The compile host: runs the Ruby parts of Puppet code for the compiler at the other end of the pipe.
require 'json'

%w[wire values shim library catalog keyed scope template functions legacy_functions lookup_context hiera3 schema facts].each do |name|
  Taut.load("ruby/#{name}.rb")
end

module Taut
  # What the compiler may ask for. A scope arrives as a number that only the compiler understands.
  module Requests
    class << self
      #: (String, Array[String], Hash[String, String]) -> nil
      def configure(environment, modulepath, libs)
        Library.configure(environment, modulepath, libs)
        begin_compile
      end

      #: () -> nil
      def begin_compile
        [Values, Functions, LegacyFunctions, LookupContext].each(&:reset)
        nil
      end

      #: (Integer, String?, String, Hash[String, untyped]?) -> String
      def template(scope, path, key, given)
        Scope.new(scope).keeping_changes { |own| Template.render(own, path, key, given) }
      end

      #: (Integer, String, String, Array[untyped], Proc?) -> untyped
      def function(scope, name, path, args, block)
        catch(:no_such_key) { return Functions.find(name, path).call(Scope.new(scope), *args, &block) }
        Wire.ask('lookup_context', nil, args.last, 'not_found', [], nil)
      end

      #: (Integer, String, Array[untyped]) -> untyped
      def legacy_function(scope, name, args)
        LegacyFunctions.find(name).call(Scope.new(scope), LegacyFunctions.arguments(args))
      end

      #: (Proc, Array[untyped]) -> untyped
      def block(block, args)
        block.call(*args)
      end

      #: (String) -> String
      def schema(name)
        JSON.generate(Schema.describe(name))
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
