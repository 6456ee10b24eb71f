module Taut
  # An object that takes the place of one of Puppet's, which its class names in REAL. A method that the real
  # class has and this one lacks raises Unsupported. Any other raises NoMethodError, as it would in Puppet.
  module StandIn
    # Ruby asks any object for these in passing, which must not load the library.
    CONVERSIONS = %i[to_ary to_str to_hash to_a to_int to_io to_path to_proc].freeze

    # Lets a case statement match a stand-in by the real class.
    module Recognized
      #: (untyped) -> bool
      def ===(object)
        super || (StandIn === object && object.is_a?(self))
      end
    end

    # Code that names one of the library's classes has loaded it.
    #: (Module) -> bool
    def is_a?(type)
      super || (Library.loaded? && (real_class <= type) == true)
    end
    alias kind_of? is_a?

    #: (Module) -> bool
    def instance_of?(type)
      Library.loaded? && real_class == type
    end

    private

    #: () -> Class
    def real_class
      Library.load
      Object.const_get(self.class::REAL)
    end

    #: (Symbol, *untyped) -> bot
    def method_missing(name, *)
      if !Library.installed? || real_class.method_defined?(name) || real_class.private_method_defined?(name)
        raise Unsupported, "#{self.class::REAL}##{name}"
      end

      raise NoMethodError.new("#{self.class::REAL} has no method '#{name}'", name)
    end

    #: (Symbol, bool) -> bool
    def respond_to_missing?(name, _private)
      !CONVERSIONS.include?(name) && Library.installed? && real_class.method_defined?(name)
    end
  end
end
