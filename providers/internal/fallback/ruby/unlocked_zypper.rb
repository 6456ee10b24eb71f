module Taut
  # zypper takes its lock even to list updates, and a second zypper fails rather than wait. Without the lock it
  # must write nothing, so it goes by the repositories as they were last refreshed.
  module UnlockedZypper
    #: () -> void
    def self.use
      Puppet::Type.type(:package).provider(:zypper)&.singleton_class&.prepend(self)
    end

    #: (*untyped) -> String
    def zypper(*arguments)
      Puppet::Util.withenv('ZYPP_READONLY_HACK' => '1') { super('--no-refresh', *arguments) }
    end
  end
end
