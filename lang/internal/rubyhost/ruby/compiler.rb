module Taut
  # Finds functions through the compiler, and leaves all else to the library's loader.
  class Loader
    # A function that a loader has found.
    class Found
      include StandIn
      REAL = 'Puppet::Pops::Functions::Function'.freeze

      #: (String) -> void
      def initialize(name)
        @name = name
      end

      #: (Scope, *untyped) -> untyped
      def call(scope, *args, &block)
        scope.call_function(@name, args, &block)
      end
    end

    #: (Symbol, String | Symbol) -> untyped
    def load(kind, name)
      return method_missing(:load, kind, name) unless kind == :function

      Found.new(name.to_s) if Wire.ask('has_function', nil, name.to_s)
    end

    #: () -> String
    def inspect
      'a loader'
    end

    #: (Module) -> bool
    def is_a?(type)
      super || (Library.loaded? && Library.with_loaders { |real| real.is_a?(type) })
    end
    alias kind_of? is_a?

    private

    #: (Symbol, *untyped) -> untyped
    def method_missing(name, *args, &block)
      Library.with_loaders { |real| real.public_send(name, *args, &block) }
    end

    #: (Symbol, bool) -> bool
    def respond_to_missing?(name, _private)
      !StandIn::CONVERSIONS.include?(name) && Library.with_loaders { |real| real.respond_to?(name) }
    end
  end

  # The compiler's loaders.
  class Loaders
    include StandIn
    REAL = 'Puppet::Pops::Loaders'.freeze

    #: () -> Loader
    def private_environment_loader
      Loader.new
    end

    #: () -> untyped
    def implementation_registry
      Library.loaders.implementation_registry
    end

    #: () -> untyped
    def static_loader
      Library.loaders.static_loader
    end
  end

  # The node that the catalog is for.
  class Node
    include StandIn
    REAL = 'Puppet::Node'.freeze

    # The node's facts.
    class Facts
      include StandIn
      REAL = 'Puppet::Node::Facts'.freeze

      #: () -> String
      def name
        Wire.ask('node_name', nil)
      end

      #: () -> Hash[String, untyped]
      def values
        Keyed.during(Keyed::NONE) { Scope.top['facts'] }
      end
    end

    #: () -> String
    def name
      facts.name
    end

    #: () -> Array[String]
    def names
      [name]
    end

    #: () -> Facts
    def facts
      Facts.new
    end

    #: () -> Hash[String, untyped]
    def parameters
      all = facts.values.merge(Wire.ask('node_variables', nil), 'environment' => Scope.top['environment'])
      Catalog.read_only(all, 'node.parameters')
    end

    # Those that a classifier chose.
    #: () -> (Array[String] | Hash[String, untyped])
    def classes
      chosen = Wire.ask('node_classes', nil)
      chosen.values.none? ? Catalog.read_only(chosen.keys, 'node.classes') : chosen
    end

    #: () -> Hash[String, untyped]
    def trusted_data
      Scope.top['trusted']
    end

    #: () -> Hash[String, untyped]
    def server_facts
      Scope.top['server_facts']
    end

    #: () -> untyped
    def environment
      Library.environment
    end

    #: () -> Symbol
    def environment_name
      environment.name
    end
  end

  # Puppet's compiler. There is a new one for each pass, so what code caches by it does not outlive the pass.
  class Compiler
    include StandIn
    REAL = 'Puppet::Parser::Compiler'.freeze

    # Makes a resource that Ruby code built and added pass later changes on to the declared one.
    module Forwarding
      attr_writer :declared

      %i[[] []= set_parameter delete tag tags tagged? parameters to_hash].each do |method|
        define_method(method) { |*args| @declared.public_send(method, *args) }
      end

      %i[virtual= exported=].each do |method|
        define_method(method) { |_| raise Unsupported, "#{method} on a resource that has been added" }
      end
    end

    class << self
      attr_reader :current

      #: () -> void
      def reset
        @current = new
      end
    end

    #: () -> Catalog
    def catalog
      @catalog ||= Catalog.new
    end

    #: () -> Node
    def node
      @node ||= Node.new
    end

    #: () -> Loaders
    def loaders
      @loaders ||= Loaders.new
    end

    #: () -> untyped
    def environment
      Library.environment
    end

    #: () -> Scope
    def topscope
      Scope.top
    end

    #: (untyped, ?untyped) -> Resource?
    def findresource(type, title = nil)
      catalog.resource(type, title)
    end

    #: () -> Array[String]
    def classlist
      catalog.classes
    end

    #: (String) -> void
    def add_class(name)
      catalog.add_class(name) unless name == ''
    end

    # The compiler makes its first two resources itself, and lists only the others. Code that removes a resource
    # from the catalog deletes it here too, which then has nothing left to do.
    #: () -> Array[Resource]
    def resources
      listed = catalog.resources.drop(2)
      listed.define_singleton_method(:delete) do |resource|
        raise Unsupported, 'compiler.resources.delete before catalog.remove_resource' if any? { |other| other.equal?(resource) }

        resource
      end
      Catalog.read_only(listed, 'compiler.resources', except: [:delete])
    end

    # resource is one of the library's, made with Puppet::Parser::Resource.new.
    #: (Scope, untyped) -> void
    def add_resource(scope, resource)
      raise Unsupported, "compiler.add_resource for #{resource.ref}" if resource.class? || Resource === resource

      parameters = resource.parameters.to_h { |name, parameter| [name.to_s, parameter.value] }
      exported = resource.exported? ? true : false
      virtual = resource.virtual? ? true : false
      declared = Resource.for(Wire.ask('declare', scope.taut_number, resource.type, resource.title.to_s, parameters, virtual, exported))
      declared.tag(*resource.tags)
      resource.extend(Forwarding).declared = declared
    end

    #: (untyped, Scope, ?bool) -> Array[Resource]
    def evaluate_classes(names, scope, lazily = true)
      raise Unsupported, 'compiler.evaluate_classes with parameters or with lazy evaluation' if lazily || !names.is_a?(Array)

      scope.call_function('include', names) unless names.empty?
      names.map { |name| catalog.resource('Class', name.delete_prefix('::')) }
    end

    #: () -> String
    def inspect
      'the compiler'
    end
  end
end
