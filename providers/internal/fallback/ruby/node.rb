module Taut
  # Sets Puppet up as `puppet apply` would, but with folders of taut's own.
  module Node
    Puppet::Util::Log.newdesttype(:taut) do
      define_method(:handle) { |message| Node.logs << message }
    end

    class << self
      #: () -> Array[Puppet::Util::Log]
      def logs
        @logs ||= []
      end

      #: (Hash[String, untyped]) -> void
      def start(settings)
        vardir = settings.fetch('vardir')
        modulepath = settings['modulepath'] || []
        Puppet.initialize_settings(['--confdir', vardir, '--vardir', vardir, '--codedir', vardir])
        Puppet[:default_file_terminus] = :file_server
        %w[certname fileserverconfig show_diff].each do |name|
          Puppet[name.to_sym] = settings[name] unless settings[name] == ''
        end
        Puppet::Util::Log.newdestination(:taut)
        enter(Puppet::Node::Environment.create(settings.fetch('environment').to_sym, modulepath))
      end

      # Makes text that a provider read from anywhere fit for JSON.
      #: (untyped) -> untyped
      def printable(data)
        case data
        when String then data.dup.force_encoding(Encoding::UTF_8).scrub('?')
        when Array then data.map { |item| printable(item) }
        when Hash then data.transform_values { |item| printable(item) }
        else data
        end
      end

      private

      #: (Puppet::Node::Environment) -> void
      def enter(environment)
        # Facter finds the modules' facts through the load path too.
        $LOAD_PATH.concat(environment.modules.map(&:plugin_directory).select { |folder| File.directory?(folder) })
        Puppet[:environment] = environment.name.to_s
        Puppet.push_context(current_environment: environment, environments: Puppet::Environments::Static.new(environment))
        Puppet.push_context(loaders: Puppet::Pops::Loaders.new(environment))
        # Whatever is not loaded here is loaded again by every request.
        %i[whit component file].each { |name| Puppet::Type.type(name) }
        Puppet::Transaction::Report.new
      end
    end
  end
end
