module Taut
  # Custom facts, on the real Facter. A file of facts is loaded only when one that it may define is asked for.
  module Facts
    # Lets one fact, or any other code, ask for a fact that taut has gathered or whose file has not been loaded.
    module OnDemand
      %i[value fact []].each do |method|
        define_method(method) do |name, *rest|
          gathered = Wire.ask('gathered_fact', nil, name.to_s) if method == :value
          next gathered unless gathered.nil?

          require 'facter'
          Facts.load_for(name.to_s.downcase)
          super(name, *rest)
        end
      end

      %i[add define_fact].each do |method|
        define_method(method) do |name, *rest, &block|
          require 'facter'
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

    OF_RUBY = %w[ruby rubyversion rubyplatform rubysitedir augeas augeasversion].freeze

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

      # The values of the facts that the files define, or of just one fact.
      #: (Array[String], String?) -> Hash[String, untyped]
      def resolve(files, name)
        names = files.flat_map { |path| load_file(path) }.uniq
        names = (names | OF_RUBY) & [name] if name
        names.to_h { |each_name| [each_name, Facter.value(each_name)] }.compact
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

      # As in Puppet, a broken file costs only its own facts.
      #: (String) -> Array[String]
      def load_file(path)
        @names.fetch(path) do
          @loading.push(@names[path] = [])
          require 'facter'
          Facter.on_message { |level, message| Wire.tell('log', %i[warn error].include?(level) ? 'warning' : 'debug', message) }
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
