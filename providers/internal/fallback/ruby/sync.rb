module Taut
  # One request: a transaction over one resource and what it generates, or over several that generate
  # nothing. It runs in a process of its own, so it may change the site freely.
  class Sync
    #: (Array[Puppet::Util::Log]) -> Array[Hash[Symbol, untyped]]
    def self.logs(messages)
      messages.reject { |log| log.level == :notice && !log.message.start_with?('audit change') }
              .map { |log| { level: log.level, message: log.message } }
    end

    #: (Site, Hash[String, untyped]) -> void
    def initialize(site, request)
      @site = site
      @action = request.fetch('action')
      @refs = request.fetch('resources')
      @resources = @refs.map { |ref| site.fetch(ref) }
      @editors = (request['editors'] || []).map { |ref| site.fetch(ref) }
      @spared = request['spared'] || []
      @unlocked = request['unlocked']
    end

    #: () -> Hash[Symbol, untyped]
    def run
      Puppet[:noop] = @action == 'check'
      FileUtils.mkdir_p(Puppet[:vardir], mode: 0o700) unless Puppet[:noop]
      FirewallReadings.reuse(@site.catalog) if @resources.any? { |resource| %i[firewall firewallchain resources].include?(resource.type) }
      @site.release_joined_file(@refs.first)
      RpmListing.mend if @resources.first.type == :package
      UnlockedZypper.use if @unlocked
      @editors.each(&:retrieve_resource)
      applied = @resources + @site.files_joined_by(@resources.first)
      transaction = Transaction.new(Excerpt.new(@site.catalog, applied), @site.catalog)
      transaction.spare(@spared) unless @spared.empty?
      transaction.only_refresh(@resources.first) if %w[refresh force_refresh].include?(@action)
      ignore_guards(@resources.first) if %w[force_apply force_refresh].include?(@action)
      remembering_audits { transaction.evaluate }
      { replies: @resources.map { |resource| reply(resource, transaction.report) } }
    end

    private

    #: (Puppet::Type) -> void
    def ignore_guards(exec)
      exec.define_singleton_method(:check_all_attributes) { |*| true }
    end

    #: () { () -> void } -> void
    def remembering_audits
      return yield if @resources.none? { |resource| resource[:audit] }

      FileUtils.mkdir_p(Puppet[:statedir], mode: 0o700)
      Puppet::Util::Storage.load
      yield
      Puppet::Util::Storage.store
    end

    #: (Puppet::Type, Puppet::Transaction::Report) -> Hash[Symbol, untyped]
    def reply(resource, report)
      statuses = @resources.one? ? report.resource_statuses.values : [report.resource_statuses.fetch(resource.ref)]
      events = statuses.flat_map(&:events).select { |event| %w[success noop].include?(event.status) }
      failed = report.resources_failed_to_generate || statuses.any? { |status| status.failed || status.failed_to_restart || status.skipped }
      logs = logs_about(resource, failed)
      said = logs.select { |log| log.level == :notice }.map(&:message) - events.map(&:message)
      {
        resource: resource.ref, failed: !!failed, changed: events.any? { |event| event.status == 'success' },
        noop: Puppet[:noop], error: false, exception: nil,
        changes: events.map { |event| change(resource, event) },
        output: said.grep_v(/\A(Would have triggered|audit change)/).join("\n"),
        logs: Sync.logs(logs)
      }
    end

    # What names none of the resources, such as a failed prefetch, goes to the first and to all that failed.
    #: (Puppet::Type, bool) -> Array[Puppet::Util::Log]
    def logs_about(resource, failed)
      @logs ||= Node.logs.group_by { |log| @resources.find { |other| log.source.include?(other.ref) }&.ref }
      general = failed || resource.equal?(@resources.first) ? @logs.fetch(nil, []) : []
      general + @logs.fetch(resource.ref, [])
    end

    # An event's own values are not redacted as its type would have them, so only its message is passed on.
    #: (Puppet::Type, Puppet::Transaction::Event) -> Hash[Symbol, untyped]
    def change(resource, event)
      own = event.resource == resource.ref
      {
        subject: own ? nil : event.resource,
        property: event.property || event.name.to_s,
        message: event.message.delete_suffix(' (noop)'),
        refreshes: own && !!event.invalidate_refreshes
      }
    end
  end
end
