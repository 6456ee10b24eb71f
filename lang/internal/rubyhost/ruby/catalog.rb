module Taut
  # The catalog so far.
  class Catalog
    include StandIn
    REAL = 'Puppet::Resource::Catalog'.freeze
    REFERENCE = /\A([^\[\]]+)\[(.+)\]\z/m.freeze
    MUTATORS = %i[[]= << store push append unshift delete delete_if reject! select! keep_if clear merge! update].freeze

    class << self
      # For a copy of what Puppet would give itself: changing it is an error, and not a change that is lost.
      #: (untyped, String, ?except: Array[Symbol]) -> untyped
      def read_only(collection, what, except: [])
        (MUTATORS - except).select { |method| collection.respond_to?(method) }.each do |method|
          collection.define_singleton_method(method) { |*| raise Unsupported, "#{method} on #{what}" }
        end
        collection.freeze
      end

      #: (Array[String]) -> untyped
      def tag_set(tags)
        Library.load
        Puppet::Util::TagSet.new(tags)
      end
    end

    #: () -> String
    def name
      Wire.ask('node_name', nil)
    end

    #: () -> String
    def environment
      environment_instance.name.to_s
    end

    #: () -> untyped
    def environment_instance
      Library.environment
    end

    #: () -> Array[String]
    def classes
      Wire.ask('classes', nil)
    end

    #: (*String) -> void
    def add_class(*names)
      names.each { |name| Wire.ask('add_class', nil, name.to_s) }
    end

    #: () -> untyped
    def tags
      Catalog.tag_set(Wire.ask('tags', nil))
    end

    #: (*untyped) -> void
    def tag(*names)
      Wire.ask('tag_catalog', nil, names.flatten.compact.map(&:to_s))
    end

    #: (*untyped) -> bool
    def tagged?(*names)
      (Wire.ask('tags', nil) & names.map { |tag| tag.to_s.downcase }).any?
    end

    # type is a name or a type, or else a whole reference as text.
    #: (untyped, ?untyped) -> Resource?
    def resource(type, title = nil)
      type, title = type_and_title(type, title)
      if type.casecmp?('class')
        # Puppet knows the main class as :main or '', and takes 'main' for another.
        return if title.is_a?(String) && title.casecmp?('main')

        title = :main if title == ''
      end
      Resource.for(Wire.ask('resource', nil, type, title.to_s))
    end

    #: () -> Array[Resource]
    def resources
      Wire.ask('resources', nil).map { |handle| Resource.for(handle) }
    end

    #: (*untyped) -> void
    def remove_resource(*resources)
      resources.each { |resource| Wire.ask('resource_remove', nil, declared(resource).number) }
    end

    # In a catalog that is being compiled, an edge means containment.
    #: (untyped, untyped) -> void
    def add_edge(container, member = nil, label = nil)
      raise Unsupported, 'catalog.add_edge with a relationship or a label' if member.nil? || label

      Wire.ask('resource_contain', nil, declared(container).number, declared(member).number)
    end

    #: () -> String
    def inspect
      'the catalog'
    end

    private

    # With no type, a title that is no reference names a class.
    #: (untyped, untyped) -> [String, untyped]
    def type_and_title(type, title)
      reference = title.nil? ? type : (title if [nil, :component, :whit].include?(type))
      match = REFERENCE.match(reference) if reference.is_a?(String)
      type, title = match.captures if match
      raise ArgumentError, "#{type.inspect} is not a reference such as 'File[/etc/motd]', and no title is given" if title.nil?

      name = (type.nil? || type.is_a?(String) || type.is_a?(Symbol) ? type : type.name).to_s
      [name.empty? || name.casecmp?('component') ? 'Class' : name, title]
    end

    #: (untyped) -> Resource
    def declared(wanted)
      return wanted if Resource === wanted

      resource(wanted.ref) or raise Unsupported, "using #{wanted.ref} in the catalog before it is declared"
    end
  end
end
