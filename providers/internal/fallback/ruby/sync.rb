require 'puppet/transaction'

module Taut
  # One request: a transaction over one resource and what it generates. It runs in a process of its own,
  # so it may change the site freely.
  class Sync
    class << self
      #: (Array[Puppet::Util::Log]) -> Array[Hash[Symbol, untyped]]
      def logs(messages)
        messages.reject { |log| log.level == :notice && !log.message.start_with?('audit change') }
                .map { |log| { level: log.level, message: log.message } }
      end
    end

    #: (Site, Hash[String, untyped]) -> void
    def initialize(site, request)
      @site = site
      @action = request.fetch('action')
      @ref = "#{request['type']}[#{request['title']}]"
      @resource = site.fetch(@ref)
      @editors = (request['editors'] || []).map { |ref| site.fetch(ref) }
    end

    #: () -> Hash[Symbol, untyped]
    def run
      Puppet[:noop] = @action == 'check'
      FileUtils.mkdir_p(Puppet[:vardir], mode: 0o700) unless Puppet[:noop]
      @site.release_joined_file(@ref)
      @editors.each(&:retrieve_resource)
      transaction = Transaction.new(Excerpt.new(@site.catalog, @resource), @site.catalog)
      transaction.only_refresh(@resource) if @action == 'refresh'
      remembering_audits { transaction.evaluate }
      reply(transaction.report)
    end

    private

    #: () { () -> void } -> void
    def remembering_audits
      return yield unless @resource[:audit]

      FileUtils.mkdir_p(Puppet[:statedir], mode: 0o700)
      Puppet::Util::Storage.load
      yield
      Puppet::Util::Storage.store
    end

    #: (Puppet::Transaction::Report) -> Hash[Symbol, untyped]
    def reply(report)
      statuses = report.resource_statuses.values
      events = statuses.flat_map(&:events).select { |event| %w[success noop].include?(event.status) }
      failed = report.resources_failed_to_generate || statuses.any? { |status| status.failed || status.failed_to_restart }
      said = Node.logs.select { |log| log.level == :notice }.map(&:message) - events.map(&:message)
      {
        resource: @resource.ref, failed: !!failed, changed: events.any? { |event| event.status == 'success' },
        noop: Puppet[:noop], error: false, exception: nil,
        changes: events.map { |event| change(event) },
        output: said.grep_v(/\AWould have triggered/).join("\n"),
        logs: Sync.logs(Node.logs)
      }
    end

    # An event's own values are not redacted as its type would have them, so only its message is passed on.
    #: (Puppet::Transaction::Event) -> Hash[Symbol, untyped]
    def change(event)
      {
        subject: event.resource == @resource.ref ? nil : event.resource,
        property: event.property || event.name.to_s,
        message: event.message.delete_suffix(' (noop)'),
        refreshes: !!event.invalidate_refreshes && event.resource == @resource.ref
      }
    end
  end

  # The catalog that a transaction walks. Its resources still see the whole catalog as theirs.
  class Excerpt < Puppet::Resource::Catalog
    #: (Puppet::Resource::Catalog, Puppet::Type) -> void
    def initialize(whole, resource)
      super(whole.name, whole.environment_instance)
      @whole = whole
      add_resource(resource)
      adopt(resource)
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
