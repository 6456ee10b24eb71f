module Taut
  # The settings of Puppet's HTTP client follow puppet.conf while the process runs.
  module HttpSettings
    # nil stands for a setting's default.
    #: (Hash[String, String?]) -> void
    def self.change(texts)
      texts.each { |name, text| Puppet[name.to_sym] = text || Puppet.settings.setting(name).default }
    end
  end
end
