module Taut
  # Puppet's rpm provider cannot list a database that has exactly one package: it gets that package in place of
  # a list. A run of Puppet that installs the first rpm ends well, but the daemon checks again at once.
  module RpmListing
    #: () -> void
    def self.mend
      Puppet::Type.type(:package).provider(:rpm)&.singleton_class&.prepend(self)
    end

    # A listing comes from a pipe. A query for one package comes as a string, and is to give that package.
    #: (IO | String) -> untyped
    def nevra_to_multiversion_hash(output)
      packages = super
      packages.is_a?(Hash) && !output.is_a?(String) ? [packages].reject(&:empty?) : packages
    end
  end
end
