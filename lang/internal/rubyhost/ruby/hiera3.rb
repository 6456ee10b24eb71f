module Taut
  # Runs a backend that is written as a Hiera 3 class, on the hiera gem. hiera/backend_class.go makes the requests.
  module Hiera3
    # What a version 3 configuration shows of the scope: three more variables, and nil for an empty string.
    class CallingScope
      #: (Scope, String) -> void
      def initialize(real, calling_class)
        @real = real
        @calling = {
          'calling_class' => calling_class,
          'calling_class_path' => calling_class.gsub('::', '/'),
          'calling_module' => (real['module_name'] if real.exist?('module_name'))
        }
      end

      attr_reader :real

      #: (String) -> untyped
      def [](name)
        value = @calling.fetch(name) { real[name] }
        value unless value == ''
      end

      %i[exist? include?].each do |method|
        define_method(method) { |name| @calling.key?(name) || real.public_send(method, name) }
      end

      %i[catalog resource compiler call_function].each do |method|
        define_method(method) { |*args, &block| real.public_send(method, *args, &block) }
      end
    end

    # Sends %{hiera(...)} and %{alias(...)} through the compiler, so that they see the other backends too.
    module Interpolation
      private

      #: (String, String, untyped, untyped, Hash[Symbol, untyped]) -> untyped
      def hiera_interpolate(_text, key, _scope, _extra, state)
        Hiera3.request('global_lookup', key, state[:order_override]).fetch(0) { throw :no_such_key }
      end
      alias alias_interpolate hiera_interpolate
    end

    # Makes each data file that the gem looks for an input of the compile.
    module Inputs
      #: (String, String, String) -> String?
      def datafile_in(datadir, source, extension)
        Hiera3.request('note_input', File.expand_path(File.join(datadir, "#{source}.#{extension}")))
        super
      end
    end

    class << self
      #: (Scope, Hash[String, untyped], LookupContext) -> untyped
      def lookup(scope, query, context)
        outer = @context
        @context = context
        load_gem
        Hiera::Config.instance_variable_set(:@config, configuration(query))
        backend = context.cached_value(:backend) || context.cache(:backend, instantiate(query['backend']))
        scope = CallingScope.new(scope, query['calling_class']) if query.key?('calling_class')
        backend.lookup(query['key'], scope, query['extra_levels'], resolution(*query['merge']), { recurse_guard: nil })
      ensure
        @context = outer
      end

      #: (String, *untyped) -> untyped
      def request(name, *args)
        @context.send(:request, name, *args)
      end

      private

      #: () -> void
      def load_gem
        return if @loaded

        Library.load
        require 'hiera'
        Hiera.logger = 'puppet'
        Hiera::Interpolate.singleton_class.prepend(Interpolation)
        Hiera::Backend.singleton_class.prepend(Inputs)
        @loaded = true
      rescue LoadError => e
        raise Puppet::Error, "it needs the hiera gem (#{e.message})"
      end

      # The class reads a version 3 file as it is written, with its symbols.
      #: (Hash[String, untyped]) -> Hash[untyped, untyped]
      def configuration(query)
        text = query['config']
        return from_levels(query['levels']) unless text

        @parsed = [text, YAML.safe_load(text.delete_prefix("\uFEFF"), permitted_classes: [Symbol], aliases: true)] unless @parsed&.first == text
        @parsed.last
      end

      # Of two levels with one backend, the first gives the options.
      #: (Array[[String, Array[String], Hash[String, untyped]]]) -> Hash[Symbol, untyped]
      def from_levels(levels)
        config = { backends: levels.map(&:first).uniq, hierarchy: levels.flat_map { |_, paths| paths }.uniq, logger: 'puppet' }
        levels.each { |name, _, options| config[name.to_sym] ||= options.transform_keys(&:to_sym) }
        config
      end

      # Puppet finds no data in a backend that it cannot load. That would pass missing secrets off as unset ones.
      #: (String) -> untyped
      def instantiate(name)
        require "hiera/backend/#{name.downcase}_backend"
        backend = Hiera::Backend.const_get("#{name.capitalize}_backend").new
        backend.method(:lookup).arity == 4 ? Hiera::Backend::Backend1xWrapper.new(backend) : backend
      rescue LoadError => e
        raise Puppet::Error, "#{e.message}; install the backend, or take it out of hiera.yaml"
      end

      #: (String, Hash[String, untyped]) -> untyped
      def resolution(merge, options)
        case merge
        when 'first' then nil
        when 'array' then :array
        when 'configured' then :hash
        else { behavior: merge.to_sym }.merge(options.transform_keys(&:to_sym))
        end
      end
    end
  end

  module Requests
    #: (Integer, Hash[String, untyped], LookupContext) -> untyped
    def self.hiera3_lookup(scope, query, context)
      catch(:no_such_key) { return Hiera3.lookup(Scope.for(scope), query, context) }
      Wire.ask('lookup_context', nil, context, 'not_found', [], nil)
    end
  end
end
