module Taut
  # Sets Puppet up as `puppet apply` would, from the node's own puppet.conf.
  module Node
    # What is kept in these places goes under taut's vardir, so that a real agent's state is never touched
    # and its synced plugins are never loaded.
    STATE_ROOTS = %w[vardir rundir logdir publicdir].freeze
    STATE_PLACES = %w[
      bucketdir classfile client_datadir clientbucketdir clientyamldir factpath graphdir lastrunfile lastrunreport libdir
      localedest plugindest pluginfactdest reportdir resourcefile statedir statefile transactionstorefile
    ].freeze

    # taut has already chosen the code and the resources to apply, and does its own reporting.
    OWNED_BY_ENGINE = %w[
      code environment evaltrace graph log_level manifest modulepath noop report skip_tags tags
    ].freeze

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
        modulepath = settings['modulepath'] || []
        resolved = settings['puppet'] || {}
        Puppet.initialize_settings(places(settings, resolved).flat_map { |name, path| ["--#{name}", path] })
        follow_configuration(resolved)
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

      #: (Hash[String, untyped], Hash[String, String]) -> Hash[String, String]
      def places(settings, resolved)
        vardir = settings.fetch('vardir')
        config = settings.fetch('config')
        places = { 'config' => config.empty? ? File.join(vardir, 'puppet.conf') : config }
        %w[confdir codedir ssldir].each { |name| places[name] = resolved.fetch(name, vardir) }
        STATE_ROOTS.each { |name| places[name] = vardir }
        known(STATE_PLACES).each { |name| places[name] = Puppet.settings.setting(name).default }
        places
      end

      # Puppet has read [user] and [main] with taut's vardir. The resolved texts have [agent] and the
      # command line too, and the node's own $vardir.
      #: (Hash[String, String]) -> void
      def follow_configuration(resolved)
        known(resolved.keys - STATE_ROOTS - STATE_PLACES - OWNED_BY_ENGINE).each do |name|
          configured = %i[user agent main].any? { |section| !Puppet.settings.set_in_section(name, section).nil? }
          Puppet[name.to_sym] = resolved[name] if configured
        end
        known(OWNED_BY_ENGINE).each { |name| Puppet[name.to_sym] = Puppet.settings.setting(name).default }
      end

      #: (Array[String]) -> Array[String]
      def known(names)
        names.select { |name| Puppet.settings.include?(name) }
      end

      #: (Puppet::Node::Environment) -> void
      def enter(environment)
        # Facter finds the modules' facts through the load path too.
        $LOAD_PATH.concat(environment.modules.map(&:plugin_directory).select { |folder| File.directory?(folder) })
        Puppet.initialize_facts # such as puppetversion, by which providers choose what to call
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
