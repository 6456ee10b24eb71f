module Taut
  # Each line is a JSON array: ["call", name, args...], ["ok", value] or ["error", message, number].
  # Either side may call the other while it owes an answer. ["tell", name, args...] expects none.
  module Wire
    # Marks an error that the compiler raised, so that it gets its own error back.
    module Relayed
      attr_accessor :number
    end

    class << self
      #: () -> void
      def serve
        loop { answer(*receive.drop(1)) }
      end

      # scope is the number of a Scope, or nil for the top scope.
      #: (String, Integer?, *untyped) -> untyped
      def ask(name, scope, *args)
        @effects = effects + 1 unless name.end_with?('variables')
        write(['call', name, scope, *args])
        while (kind, *rest = receive)
          case kind
          when 'ok' then return rest.first
          when 'call' then answer(*rest)
          else raise relayed(kind, *rest)
          end
        end
      end

      #: (String, *untyped) -> nil
      def tell(name, *args)
        write(['tell', name, *args])
        nil
      end

      # Counts the callbacks so far that could have set a variable.
      #: () -> Integer
      def effects
        @effects || 0
      end

      private

      #: (String, *untyped) -> void
      def answer(name, *args)
        reply = begin
          raise args.first if args.first.is_a?(Exception)

          line(['ok', Requests.public_send(name, *args)])
        rescue Exception => e # A syntax error, a stack overflow or an exit is the caller's fault too.
          line(['error', explain(e), (e.number if e.is_a?(Relayed))])
        end
        Library.report_loaded
        OUTPUT.write(reply)
      end

      #: (Exception) -> String
      def explain(error)
        # Since Ruby 3.1 a NameError's message may quote code and values over several lines.
        message = error.is_a?(NameError) ? error.message.lines.first.chomp : error.message
        place = error.backtrace&.find { |frame| Library.user_code?(frame) }
        place ? "#{message} (at #{place[/\A.*?:\d+/]})" : message
      end

      #: (String, String, Integer) -> Exception
      def relayed(kind, message, number)
        error = (kind == 'break' ? StopIteration : Puppet::ParseError).new(message).extend(Relayed)
        error.number = number
        error
      end

      #: () -> Array[untyped]
      def receive
        text = INPUT.gets or exit!(0)
        message = JSON.parse(text, max_nesting: false)
        text.include?(Values::TYPE) ? decode(message) : message
      end

      # A call whose arguments cannot be built still has to be answered.
      #: (Array[untyped]) -> Array[untyped]
      def decode(message)
        Values.decode(message)
      rescue StandardError => e
        message.first == 'call' ? [*message.first(2), e] : raise
      end

      #: (Array[untyped]) -> void
      def write(message)
        OUTPUT.write(line(message))
      end

      #: (Array[untyped]) -> String
      def line(message)
        JSON.generate(Values.encode(message), max_nesting: false) << "\n"
      end
    end
  end
end
