module Taut
  # Points Puppet's library, once it is loaded, at the compile that is under way. Parts of it would otherwise
  # answer from a compiler, a stack or a Hiera of their own, which know nothing of this one.
  module LibraryBindings
    class << self
      #: (untyped) -> void
      def install(environment)
        Puppet.push_context(environments: Puppet::Environments::Static.new(environment), current_environment: environment)
        Puppet.singleton_class.prepend(Context)
        Puppet.settings.singleton_class.prepend(Settings::Overrides)
        environment.singleton_class.prepend(Environment)
        Puppet::Pops::Evaluator::Runtime3ResourceSupport.singleton_class.prepend(ResourceSupport)
        Puppet::Pops::PuppetStack.singleton_class.prepend(Stack)
        Puppet::Pops::Lookup.singleton_class.prepend(Lookup)
        Puppet::Pops::Lookup::LookupAdapter.singleton_class.prepend(LookupAdapter)
        [Puppet::Resource, Puppet::Resource::Type, Puppet::Resource::Catalog, Puppet::Parser::Scope].each do |real|
          real.singleton_class.prepend(StandIn::Recognized)
        end
        Puppet::DataTypes::TypeBuilder.prepend(DataTypes::Recorder)
        Template.include(Puppet::Util)
        send_log_to_compiler
      end

      #: () -> untyped
      def trusted_information
        trusted = Scope.top['trusted']
        Puppet::Context::TrustedInformation.new(*trusted.values_at('authenticated', 'certname', 'extensions'), trusted['external'] || {})
      end

      private

      #: () -> void
      def send_log_to_compiler
        Puppet::Util::Log.newdesttype(:taut) do
          define_method(:handle) { |entry| Wire.tell('log', entry.level, entry.message) }
        end
        Puppet::Util::Log.newdestination(:taut)
        Puppet::Util::Log.level = :debug if Settings.debug
      end
    end

    # Puppet.lookup, for what belongs to one compile.
    module Context
      #: (Symbol) -> untyped
      def lookup(key, &block)
        case key
        when :loaders then Library.called_by_user? ? Compiler.current.loaders : (Library.loaders || super)
        when :global_scope then Library.called_by_user? ? Scope.top : super
        when :trusted_information then Library.called_by_user? ? LibraryBindings.trusted_information : super
        else super
        end
      end
    end

    # The library's environment has no main manifest, so that it never parses one.
    module Environment
      #: () -> untyped
      def known_resource_types
        Library.called_by_user? ? Definitions.new : super
      end

      #: () -> untyped
      def manifest
        Library.called_by_user? ? Puppet[:manifest] : super
      end

      #: () -> untyped
      def configuration
        raise Unsupported, 'environment.configuration' if Library.called_by_user?

        super
      end
    end

    # Finding types and declaring resources.
    module ResourceSupport
      #: (untyped, String) -> untyped
      def find_resource_type(scope, name)
        return super unless Scope === scope

        Definitions.new.resource_type(name)
      end

      #: (untyped, String) -> untyped
      def find_resource_type_or_class(scope, name)
        return super unless Scope === scope

        find_resource_type(scope, name) || scope.find_hostclass(name)
      end

      #: (untyped, String) -> untyped
      def find_hostclass(scope, name)
        Scope === scope ? scope.find_hostclass(name) : super
      end

      #: (untyped, untyped, untyped, bool, bool, String, Array[String], Array[untyped]) -> untyped
      def create_resources(_file, _line, scope, virtual, exported, type, titles, parameters)
        return super unless Scope === scope

        form = exported ? '@@' : ('@' if virtual)
        attributes = parameters.to_h { |parameter| [parameter.name.to_s, parameter.value] }
        scope.call_function('create_resources', ["#{form}#{type}", { titles => attributes }])
      end
    end

    # Where Puppet code made the calls that are under way.
    module Stack
      #: () -> Array[[String, Integer]]
      def stacktrace
        Library.called_by_user? ? Wire.ask('stack', nil) : super
      end

      #: () -> [String, Integer]
      def top_of_stack
        Library.called_by_user? ? Wire.ask('stack', nil).first : super
      end
    end

    # A lookup through the library goes to the compiler's Hiera.
    module Lookup
      #: (untyped, untyped, untyped, bool, untyped, untyped) -> untyped
      def lookup(name, value_type, default_value, has_default, merge, invocation, &block)
        return super unless Scope === invocation.scope

        options = {
          'value_type' => value_type, 'merge' => merge,
          'override' => invocation.override_values, 'default_values_hash' => invocation.default_values
        }.compact
        options['default_value'] = default_value if has_default && !block
        invocation.scope.call_function('lookup', [name, options], &block)
      end
    end

    # Any other way into the library's Hiera.
    module LookupAdapter
      #: (untyped) -> untyped
      def create_adapter(compiler)
        raise Unsupported, "Puppet::Pops::Lookup::LookupAdapter; use call_function('lookup', ...)" if Compiler === compiler

        super
      end
    end
  end
end
