module Taut
  # A declared resource.
  Resource = Struct.new(:type, :title, :parameters, :tags) do
    alias_method :name, :title

    #: (String | Symbol) -> untyped
    def [](name)
      parameters.fetch(name.to_s) { title if name.to_s == 'name' }
    end

    #: () -> Hash[Symbol, untyped]
    def to_hash
      { name: title }.merge(parameters.compact.transform_keys(&:to_sym))
    end

    #: (*untyped) -> bool
    def tagged?(*wanted)
      wanted.flatten.any? { |tag| tags.include?(tag.to_s.downcase) }
    end

    #: () -> String
    def ref
      "#{type}[#{title}]"
    end
    alias_method :to_s, :ref
    alias_method :inspect, :ref
  end

  # The class or defined type whose body is being evaluated.
  Source = Struct.new(:type, :name, :module_name)

  # One attribute's resource default.
  Default = Struct.new(:name, :value)

  # The catalog so far.
  class Catalog
    # Code that asks Puppet's compiler for a type, to find resources of it, gets the name, which serves as well.
    module TypeNames
      %i[find_resource_type find_resource_type_or_class].each do |method|
        define_method(method) do |scope, name|
          scope.is_a?(Scope) ? name.split('::').map(&:capitalize).join('::') : super(scope, name)
        end
      end
    end

    #: () -> Array[String]
    def classes
      Wire.ask('classes', nil)
    end

    #: () -> Array[String]
    def tags
      Wire.ask('tags', nil)
    end

    #: (untyped, ?String?) -> Resource?
    def resource(type, title = nil)
      type, title = title ? [type, title] : type.to_s.match(/\A([^\[]+)\[(.*)\]\z/m)&.captures
      fields = type && Wire.ask('resource', nil, type.to_s, title)
      fields && Resource.new(*fields)
    end

    #: () -> Array[Resource]
    def resources
      Wire.ask('resources', nil).map { |fields| Resource.new(*fields) }
    end
  end
end
