module Taut
  # Custom facts, and the core facts that taut does not gather, on the real Facter. A file of facts is loaded only
  # when one that it may define is asked for.
  module Facts
    # Lets one fact, or any other code, ask for a fact that taut has gathered or whose file has not been loaded.
    module OnDemand
      %i[value fact []].each do |method|
        define_method(method) do |name, *rest|
          rule, *details = Wire.ask('gathered_fact', nil, name.to_s)
          next details.first if rule == 'known' && (method == :value || details.first.nil?)

          Facts.load_facter
          next Facter::ResolvedFact.new(name.to_s.downcase, details.first) if rule == 'known'

          Facts.load_for(name.to_s.downcase)
          next super(name, *rest) unless rule == 'cloud'

          Facts.from_cloud(*details) { super(name, *rest) }
        end
      end

      %i[add define_fact].each do |method|
        define_method(method) do |name, *rest, &block|
          Facts.load_facter
          Facts.added(name.to_s.downcase)
          super(name, *rest, &block)
        end
      end
    end

    # Facter would otherwise run every file of facts that it finds through the load path.
    module OwnFolders
      #: () -> Array[String]
      def search_path
        super - Library.libs.keys.map { |lib| File.join(lib, 'facter') }
      end
    end

    @names = {}
    @asked = {}
    @loading = []

    class << self
      #: () -> void
      def reset
        Facter.clear if Facter.respond_to?(:clear)
        @names = {}
        @asked = {}
      end

      # The values of the facts that the files define, or of just the named ones among them. With no files the names
      # are those of core facts, and the answer is nil if Facter is not installed.
      #: (Array[String], Array[String]?) -> Hash[String, untyped]?
      def resolve(files, names)
        return if files.empty? && !facter_installed?

        defined = files.empty? ? names : files.flat_map { |path| load_file(path) }.uniq
        @cloud_fault = nil
        values = (names ? defined & names : defined).to_h { |name| [name, Facter.value(name)] }
        # Facter swallows the errors of a custom fact, which would then pass for one that has no value here.
        raise @cloud_fault if @cloud_fault

        values.compact
      end

      #: () -> void
      def load_facter
        return if @facter_loaded

        require 'facter'
        @facter_loaded = true
        return unless Facter.respond_to?(:on_message)

        Facter.on_message { |level, message| Wire.tell('log', %i[warn error].include?(level) ? 'warning' : 'debug', message) }
      end

      # Lets Facter reach the metadata service while the block runs. It fails unless the witness then has a value.
      #: [T] (String, String) { () -> T } -> T
      def from_cloud(witness, fault)
        return yield if NoMetadata.lifted

        begin
          NoMetadata.lifted = true
          raise(@cloud_fault = fault) if !witness.empty? && Facter.value(witness).nil?

          yield
        ensure
          NoMetadata.lifted = false
        end
      end

      #: (String) -> void
      def load_for(name)
        return if @asked[name]

        @asked[name] = true
        Wire.ask('fact_files', nil, name.split('.').first).each { |path| load_file(path) }
      end

      #: (String) -> void
      def added(name)
        @loading.last&.push(name)
      end

      private

      #: () -> bool
      def facter_installed?
        load_facter
        true
      rescue LoadError => e
        raise unless e.path == 'facter'

        false
      end

      # As in Puppet, a broken file costs only its own facts.
      #: (String) -> Array[String]
      def load_file(path)
        @names.fetch(path) do
          @loading.push(@names[path] = [])
          load_facter
          begin
            Library.prepare(path, Wire.ask('source', nil, path))
            Kernel.load(path)
          rescue StandardError, ScriptError => e
            Wire.tell('log', 'warning', "the custom facts of #{path} could not be loaded: #{e.message}")
          end
          @loading.pop
        end
      end
    end
  end
end

Facter.singleton_class.prepend(Taut::Facts::OnDemand)

module LegacyFacter
  module Util
    class Loader
      prepend Taut::Facts::OwnFolders
    end
  end
end
