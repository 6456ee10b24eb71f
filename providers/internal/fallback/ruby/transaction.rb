require 'puppet/transaction'
require 'set'

module Taut
  # The catalog that a transaction walks. Its resources still see the whole catalog as theirs.
  class Excerpt < Puppet::Resource::Catalog
    #: (Puppet::Resource::Catalog, Array[Puppet::Type]) -> void
    def initialize(whole, resources)
      super(whole.name, whole.environment_instance)
      @whole = whole
      add_resource(*resources)
      resources.each { |resource| adopt(resource) }
    end

    #: (Puppet::Type, Puppet::Type) -> void
    def add_resource_before(parent, resource)
      super
      @whole.add_resource(resource)
      adopt(resource)
    end

    #: (Puppet::Type, Puppet::Type) -> void
    def add_resource_after(parent, resource)
      super
      @whole.add_resource(resource)
      adopt(resource)
    end

    # Drops the generated resources that are declared too, and relationships with declared ones:
    # those are the engine's to apply and order.
    #: (untyped) -> Array[Puppet::Type]
    def undeclared(generated)
      [generated].flatten.compact.reject { |resource| elsewhere?(resource.ref) }.each do |resource|
        %i[require before notify subscribe].each do |name|
          resource[name]&.reject! { |other| elsewhere?(other.ref) }
        end
      end
    end

    private

    #: (String) -> bool
    def elsewhere?(ref)
      found = @whole.resource(ref)
      !found.nil? && !vertex?(found)
    end

    #: (Puppet::Type) -> void
    def adopt(resource)
      resource.catalog = @whole
      excerpt = self
      %i[generate eval_generate].select { |name| resource.respond_to?(name) }.each do |name|
        resource.define_singleton_method(name) { excerpt.undeclared(super()) }
      end
    end
  end

  class Transaction < Puppet::Transaction
    #: (Excerpt, Puppet::Resource::Catalog) -> void
    def initialize(excerpt, whole)
      super(excerpt, nil, Puppet::Graph::SequentialPrioritizer.new)
      @whole = whole
      persistence.define_singleton_method(:enabled?) { |_catalog| false }
    end

    # Leaves alone the resources, generated or not, whose repair has to wait.
    #: (Array[String]) -> void
    def spare(refs)
      spared = refs.to_set
      resource_harness.define_singleton_method(:evaluate) do |resource|
        spared.include?(resource.ref) ? Puppet::Resource::Status.new(resource) : super(resource)
      end
    end

    # The engine has just applied the resource, and doing so again would repeat a command.
    #: (Puppet::Type) -> void
    def only_refresh(resource)
      resource_harness.define_singleton_method(:evaluate) { |skipped| Puppet::Resource::Status.new(skipped) }
      event_manager.queue_events_for_resource(resource, resource, :refresh, [resource.event(status: 'success')])
    end

    private

    # A provider prefetches for all of its resources, since some compare them with each other.
    #: (Symbol, Symbol?) -> Hash[String, Puppet::Type]
    def resources_by_provider(type, provider)
      @whole.resources.select { |other| other.type == type && other.provider&.class&.name == provider }
            .to_h { |other| [other.name, other] }
    end
  end
end
