# The few names of Puppet's that ordinary templates and functions use, so that they run on bare Ruby.
# Each class has the ancestry of the real one, which therefore reopens it if the library is loaded later:
# objects made before that stay valid.
module Puppet
  class Error < RuntimeError
    attr_accessor :original

    #: (String, ?Exception?) -> void
    def initialize(message, original = nil)
      super(message)
      @original = original
    end
  end

  module ExternalFileError
    attr_accessor :file, :line, :pos

    #: (String, *untyped) -> void
    def initialize(message, *details)
      super(message, (details.pop if details.last.is_a?(Exception)))
      @file, @line, @pos = details
    end
  end

  class DevError < Error; end

  class ParseError < Error
    include ExternalFileError
  end

  class ParseErrorWithIssue < ParseError; end
  class PreformattedError < ParseErrorWithIssue; end

  class DataBinding
    class LookupError < PreformattedError; end
  end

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
          next if level == 'debug' && !Settings.debug

          message = block.call if block
          Wire.tell('log', level, message.is_a?(Array) ? message.join(' ') : message)
        end
      end
    end
    Puppet.extend(Logging)

    # Warnings that a compile gives once. They come before the library's, which are given once in a process.
    module Warnings
      #: (String, untyped, String, ?untyped, ?untyped, ?Symbol) -> nil
      def warn_once(kind, key, message, _file = nil, _line = nil, level = :warning)
        return if Puppet[:disable_warnings].include?(kind)
        return public_send(level, message) unless level == :warning

        Wire.tell('warn_once', key, message)
      end

      #: (String, ?untyped) -> nil
      def deprecation_warning(message, key = nil)
        warn_once('deprecations', key || caller(1, 1).first, message)
      end
    end
    Puppet.singleton_class.prepend(Warnings)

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
