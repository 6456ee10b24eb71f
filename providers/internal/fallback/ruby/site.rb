module Taut
  # The whole catalog, as the objects that Puppet's types expect to find around them.
  class Site
    RELATIONSHIPS = { autorequire: false, autobefore: false, autosubscribe: true, autonotify: true }.freeze

    attr_reader :catalog #: Puppet::Resource::Catalog

    #: () -> void
    def initialize
      @declarations = []
      @built = {}
    end

    #: (Hash[String, untyped]) -> void
    def declare(declaration)
      @declarations << declaration
    end

    # Replaces the catalog with what has been declared since the last load, and describes the resources
    # that are to be synced here.
    #: () -> Hash[Symbol, untyped]
    def load
      declarations = @declarations
      @declarations = []
      environment = Puppet.lookup(:current_environment)
      @catalog = Puppet::Resource::Catalog.new(Puppet[:certname], environment)
      @by_ref = {}
      @refs = {}.compare_by_identity
      @joined_files = {}
      problems = add_all(declarations)
      @catalog.make_default_resources
      described = declarations.select { |declaration| declaration['sync'] }.to_h do |declaration|
        ref = ref_of(declaration)
        [ref, problems[ref] || describe(@by_ref[ref], declaration['parameters'].keys)]
      end
      { resources: described, logs: Sync.logs(Node.logs.slice!(0..)) }
    end

    #: (String) -> Puppet::Type
    def fetch(ref)
      @by_ref.fetch(ref)
    end

    # Leaves a concat_file free to generate its own file.
    #: (String) -> void
    def release_joined_file(ref)
      @catalog.remove_resource(@joined_files[ref]) if @joined_files.key?(ref)
    end

    # A concat_file gives its text to a file that is declared on its path, so the two are applied together.
    #: (Puppet::Type) -> Array[Puppet::Type]
    def files_joined_by(resource)
      resource.type == :concat_file ? [@catalog.resource('File', resource.name)].compact : []
    end

    private

    #: (Hash[String, untyped]) -> String
    def ref_of(declaration)
      "#{declaration['type']}[#{declaration['title']}]"
    end

    #: (Array[Hash[String, untyped]]) -> Hash[String, Hash[Symbol, String]]
    def add_all(declarations)
      earlier = @built
      @built = {}
      # A concat_file comes last, so that it finds a file that is declared on its path.
      declarations.partition { |declaration| declaration['type'] != 'Concat_file' }.flatten(1).each_with_object({}) do |declaration, problems|
        add_joined_file(declaration) if declaration['type'] == 'Concat_file' && !declaration['container']
        resource = earlier[declaration] || build(declaration)
        add(resource, ref_of(declaration))
        @built[declaration] = resource
      rescue StandardError, ScriptError => e
        problems[ref_of(declaration)] = { exception: e.message }
        add_name_only(declaration)
      end
    end

    # A neighbour that taut applies itself may have a value that Puppet refuses, and a purge must still spare it.
    #: (Hash[String, untyped]) -> void
    def add_name_only(declaration)
      names = declaration['parameters'].slice('name', 'path', 'type', 'alias')
      add(build(declaration.merge('parameters' => names, 'sensitive_parameters' => [])), ref_of(declaration))
    rescue StandardError, ScriptError
      nil # Puppet lacks the type, and so cannot purge it either.
    end

    #: (Hash[String, untyped]) -> Puppet::Type
    def build(declaration)
      type = Puppet::Type.type(declaration['container'] ? :component : declaration['type'])
      raise Puppet::Error, 'no module on the module path has this resource type' unless type

      plain = Puppet::Resource.from_data_hash(declaration)
      plain.catalog = @catalog
      plain.environment = @catalog.environment_instance
      deferred = plain.to_hash.select { |_name, value| deferred?(value) }.keys
      deferred.empty? ? type.new(plain) : build_outline(type, plain, deferred)
    end

    # A value that is still Deferred is computed by taut when its resource is applied, and declared again.
    # Until then Puppet must pass over it, as it does over one that it has yet to compute itself.
    #: (Class, Puppet::Resource, Array[Symbol]) -> Puppet::Type
    def build_outline(type, plain, deferred)
      deferred.each do |name|
        unknown = proc { raise Puppet::Error, "the Deferred #{name} of #{plain.ref} is not known yet" }
        plain[name] = Puppet::Pops::Evaluator::DeferredValue.new(unknown)
      end
      type.new(plain)
    rescue StandardError
      # Older releases of Puppet and of the Resource API do not know such values.
      deferred.each { |name| plain.delete(name) }
      plain.sensitive_parameters -= deferred
      type.new(plain)
    end

    #: (untyped) -> bool
    def deferred?(value)
      case value
      when Array then value.any? { |item| deferred?(item) }
      when Hash then deferred?(value.values)
      when Puppet::Pops::Types::PSensitiveType::Sensitive then deferred?(value.unwrap)
      else value.instance_of?(Puppet::Pops::Types::TypeFactory.deferred.implementation_class)
      end
    end

    #: (Puppet::Type, String) -> void
    def add(resource, ref)
      @catalog.add_resource(resource)
      @by_ref[ref] = resource
      @refs[resource] = ref
    end

    # Purges must spare, and automatic relationships must find, the file that a concat_file stands for.
    #: (Hash[String, untyped]) -> void
    def add_joined_file(declaration)
      path = declaration['parameters'].fetch('path', declaration['title'])
      return if @catalog.resource('File', path)

      ref = ref_of(declaration)
      accounts = declaration['parameters'].slice('owner', 'group').select { |_name, value| value.is_a?(String) }
      @joined_files[ref] = Puppet::Type.type(:file).new(path: path, **accounts.transform_keys(&:to_sym))
      add(@joined_files[ref], ref)
    end

    #: (Puppet::Type, Array[String]) -> Hash[Symbol, untyped]
    def describe(resource, declared)
      resource.finish
      resource.pre_run_check
      # Finds the facts and libraries that the provider needs once, and not in each request.
      resource.suitable?
      {
        key: key(resource),
        refreshes: resource.respond_to?(:refresh),
        generates: generates?(resource),
        prefetches: resource.provider.class.respond_to?(:prefetch),
        automatic: automatic(resource),
        **Whereabouts.new(resource).describe(declared)
      }
    rescue StandardError, ScriptError => e
      { exception: e.message }
    end

    #: (Puppet::Type) -> String
    def key(resource)
      parts = resource.uniqueness_key.compact
      unknown = parts.any? { |part| part.respond_to?(:resolve) } # a Deferred namevar
      resource.isomorphic? && !unknown ? parts.join('/') : resource.title
    end

    #: (Puppet::Type) -> bool
    def generates?(resource)
      return !!resource[:recurse] if resource.type == :file
      return [true, :true].include?(resource[:purge]) if resource.type == :firewallchain

      resource.respond_to?(:generate) || resource.respond_to?(:eval_generate)
    end

    # A concat_file takes on the relationships of its file, such as that with the parent directory.
    #: (Puppet::Type) -> Array[Hash[Symbol, untyped]]
    def automatic(resource)
      applied = [resource, *files_joined_by(resource)]
      ref = ->(other) { @refs[applied.include?(other) ? resource : other] }
      RELATIONSHIPS.flat_map do |kind, refresh|
        applied.flat_map(&kind).map { |edge| { before: ref[edge.source], after: ref[edge.target], refresh: refresh } }
      end.select { |edge| edge[:before] && edge[:after] && edge[:before] != edge[:after] }
    end
  end
end
