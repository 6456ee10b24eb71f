# The few names of Puppet's that ordinary templates and functions use, so that they run on bare Ruby.
# Each class has the ancestry of the real one, which therefore reopens it if the library is loaded later:
# objects made before that stay valid.
module Puppet
  class Error < RuntimeError; end
  class DevError < Error; end
  class ParseError < Error; end

  module Functions; end

  module Parser
    module Functions; end
  end

  module Pops
    module Types
      class TypedModelObject; end
      class PAnyType < TypedModelObject; end
      class PTypeWithContainedType < PAnyType; end

      class PSensitiveType < PTypeWithContainedType
        class Sensitive
          #: (untyped) -> void
          def initialize(value)
            @value = value
          end

          #: () -> untyped
          def unwrap
            @value
          end

          #: () -> String
          def to_s
            'Sensitive [value redacted]'
          end

          #: () -> String
          def inspect
            "#<#{self}>"
          end

          #: (untyped) -> bool
          def eql?(other)
            other.instance_of?(self.class) && unwrap.eql?(other.unwrap)
          end
          alias == eql?

          #: () -> Integer
          def hash
            unwrap.hash
          end
        end
      end
    end
  end
end

module Taut
  module Shim
    Sensitive = Puppet::Pops::Types::PSensitiveType::Sensitive

    # Sends log messages to the compiler.
    module Logging
      %w[debug info notice warning err alert emerg crit].each do |level|
        define_method(level) do |message = nil, &block|
          Wire.tell('log', level, Array(message || block&.call).join(' '))
        end
      end
    end
    Puppet.extend(Logging)

    # Puppet's hook for translating messages, which it gives to every object.
    module Untranslated
      private

      #: (String) -> String
      def _(message)
        message
      end
    end
    Object.include(Untranslated)
  end
end
