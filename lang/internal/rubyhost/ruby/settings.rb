module Taut
  # Puppet's settings and version, as the compiler has them. The installed library has read neither the
  # compiler's flags nor, perhaps, the same puppet.conf, so it answers only for what the compiler does not know.
  module Settings
    # $settings shows these as text, but Ruby gets a symbol.
    SYMBOLIC = /\A(strict|storeconfigs_backend|\w+_terminus)\z/.freeze

    class << self
      attr_reader :debug, :version

      #: (bool, String) -> void
      def reset(debug, version)
        @debug = debug
        @version = (version.freeze unless version.empty?)
        @values = {}
      end

      # The block gives the value of a setting that the compiler does not know.
      #: (Symbol | String) { () -> untyped } -> untyped
      def fetch(name, &unknown)
        values.fetch(name.to_sym, &unknown)
      end

      # The new value would have to reach the compiler, and the library's hooks.
      #: (Symbol | String) -> bot
      def refuse_change(name)
        raise Unsupported, "changing the setting #{name} while compiling"
      end

      private

      # There are none yet while facts are gathered to find the node's name.
      #: () -> Hash[Symbol, untyped]
      def values
        return @values unless @values.empty?

        @values = Wire.ask('settings', nil).to_h do |name, value|
          value = value.to_sym if value.is_a?(String) && name.match?(SYMBOLIC)
          [name.to_sym, value.dup]
        end
      end
    end

    # Puppet.settings until the library is loaded.
    class Early
      #: (Symbol | String) -> untyped
      def [](name)
        Settings.fetch(name) { method_missing(:[], name) }
      end

      private

      #: (Symbol, *untyped) -> untyped
      def method_missing(name, *args, &block)
        Library.load
        Settings.refuse_change(args.first) if name == :[]=
        Puppet.settings.public_send(name, *args, &block)
      end

      #: (Symbol, bool) -> bool
      def respond_to_missing?(name, _private)
        Library.load
        Puppet.settings.respond_to?(name)
      end
    end

    # Puppet's own methods take the place of these when the library is loaded.
    module OnBareRuby
      #: () -> Early
      def settings
        Early.new
      end

      #: (Symbol) -> untyped
      def [](name)
        name == :debug ? Settings.debug : settings[name]
      end
    end
    Puppet.extend(OnBareRuby)

    # The library and its gems need to know their own version, so only modules are told the compiler's.
    module Identity
      #: () -> String
      def version
        return Settings.version if Settings.version && (!Library.loaded? || Library.called_by_user?)

        Library.load
        super
      end

      #: (Symbol, untyped) -> untyped
      def []=(name, value)
        Settings.refuse_change(name) if Library.called_by_user?
        super
      end
    end
    Puppet.singleton_class.prepend(Identity)

    # For the library's Puppet.settings.
    module Overrides
      #: (Symbol | String, *untyped) -> untyped
      def value(name, *)
        Settings.fetch(name) { super }
      end

      #: (Symbol | String, untyped) -> untyped
      def []=(name, value)
        Settings.refuse_change(name) if Library.called_by_user?
        super
      end
    end
  end
end
