module Taut
  # What a resource's type and provider tell of where its real state is. watch_table.go decides what to watch.
  class Whereabouts
    # The attributes whose defaults that table reads.
    DEFAULTED = %i[altname chain name private_key table template].freeze

    #: (Puppet::Type) -> void
    def initialize(resource)
      @resource = resource
      @provider = resource.type == :resources ? resource.resource_type.defaultprovider : resource.provider&.class
    end

    #: (Array[String]) -> Hash[Symbol, untyped]
    def describe(declared)
      {
        paths: paths.grep(String).select { |path| path.start_with?('/') }.uniq,
        lineage: lineage.map(&:name).grep(Symbol),
        defaults: defaults(DEFAULTED - declared.map(&:to_sym)),
        edits_file_only: edits_file_only?
      }
    end

    private

    #: () -> Array[Class]
    def lineage
      @provider ? @provider.ancestors.grep(Class).select { |ancestor| ancestor < Puppet::Provider } : []
    end

    #: (Array[Symbol]) -> Hash[Symbol, String]
    def defaults(names)
      values = names.to_h { |name| [name, value(name)] }
      values.select { |_name, value| [String, Symbol, Pathname].include?(value.class) }.transform_values(&:to_s)
    end

    #: (Symbol) -> untyped
    def value(name)
      @resource[name] if @resource.class.validattr?(name)
    end

    #: () -> Array[untyped]
    def paths
      return [] if %i[exec service].include?(@resource.type)
      # A child of ini_setting edits its own file, whatever its path says.
      return [@provider.file_path] if @provider.respond_to?(:file_path)

      named = %i[path target incl].flat_map { |name| value(name) }
      named << augeas_file(@resource[:context]) if @resource.type == :augeas
      named.compact.empty? ? [default_file] : named
    end

    #: () -> untyped
    def default_file
      return @provider.default_target if @provider.respond_to?(:default_target)
      return @resource.provider.file_path if descends_from?(:ini_setting) && @resource.provider

      @provider.target if descends_from?(:augeasprovider)
    rescue StandardError
      nil # The provider has no default, and says so when it is applied.
    end

    #: (String?) -> String?
    def augeas_file(context)
      Pathname.new(context.delete_prefix('/files')).descend.find(&:file?)&.to_s if context&.start_with?('/files/')
    end

    #: () -> bool
    def edits_file_only?
      parses_flat_file = lineage.any? { |ancestor| ancestor.to_s == 'Puppet::Provider::ParsedFile' } && @provider.filetype.name == :flat
      parses_flat_file || descends_from?(:ini_setting) || descends_from?(:augeasprovider)
    end

    #: (Symbol) -> bool
    def descends_from?(type)
      lineage.any? { |ancestor| ancestor.resource_type&.name == type }
    end
  end
end
