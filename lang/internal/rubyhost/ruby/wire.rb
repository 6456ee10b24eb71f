module Taut
  # What Puppet would do and taut cannot. It is no StandardError, so that a bare rescue does not hide it.
  class Unsupported < NotImplementedError
    #: (String) -> void
    def initialize(call)
      super("taut does not support #{call}")
    end
  end

  # Each line is a JSON array: ["call", name, args...], ["ok", value] or ["error", message, number].
  # Either side may call the other while it owes an answer. ["tell", name, args...] expects none.
  module Wire
    # Marks an error that the compiler raised, so that it gets its own error back.
    module Relayed
      attr_accessor :number
    end

    # What return() in a lambda raises. As in Puppet, a bare rescue lets it pass.
    class Jump < Exception; end

    # One request of the compiler's that is being answered. variables are those that it has read, by scope.
    # failure is the last exception from a request that was nested in it, with the function that raised it.
    Request = Struct.new(:variables, :function, :failure)

    # These requests change nothing, and do not look into arrays and hashes that may have changed.
    PASSIVE = %w[
      variables instance_variables scalar_variables variable_names local_names has_variable is_bound fact
      source template template_text legacy_function has_function settings gathered_fact fact_files
      related_scope class_scope container definition has_resource_type stack classes tags
      resource resources resource_state resource_scope resource_title_attributes changed
    ].to_h { |name| [name, true] }.freeze

    @requests = []
    @effects = 0

    class << self
      # Counts the requests so far that could have set a variable.
      attr_reader :effects

      #: () -> void
      def serve
        loop { answer(*receive.drop(1)) }
      end

      #: () -> Request
      def request
        @requests.last
      end

      # scope is the number of a Scope, or nil for the top scope.
      #: (String, Integer?, *untyped) -> untyped
      def ask(name, scope, *args)
        unless PASSIVE.key?(name)
          report_changes
          @effects += 1
        end
        OUTPUT.write(Collections.unless_failed { line('call', name, scope, *args.map { |arg| Values.encode(arg) }) })
        kind, *rest = await_reply
        kind == 'ok' ? Values.decode(rest.first) : raise(relayed(kind, *rest))
      end

      # The arguments are texts, or lists of them.
      #: (String, *untyped) -> nil
      def tell(name, *args)
        OUTPUT.write(line('tell', name, *args.map { |arg| arg.is_a?(Array) ? arg : printable(arg) }))
        nil
      end

      # The same failure of the compiler's, as the class of exception that Puppet would raise.
      #: (Exception, Class) -> Exception
      def relayed_as(error, type)
        type.new(error.message).extend(Relayed).tap { |copy| copy.number = error.number }
      end

      # Since Ruby 3.1 a NameError's message may quote code and values over several lines, and a FrozenError's
      # quotes the value. Either may be a secret.
      #: (Exception) -> String
      def summary(error)
        case error
        when NameError then error.message.lines.first.chomp
        when FrozenError then error.message.sub(/: .*/m, '')
        else error.message
        end
      end

      private

      # A throw, or a return or break in a block, may leave a nested request. The compiler is then told that it
      # failed, and its reply is dropped, so that the two sides stay in step.
      #: () -> Array[untyped]
      def await_reply
        message = receive
        while message.first == 'call'
          answer(*message.drop(1))
          message = receive
        end
        replied = true
        message
      ensure
        await_reply unless replied
      end

      #: (String, *untyped) -> void
      def answer(name, *args)
        @requests.push(Request.new({}))
        reply = line('error', 'Ruby code left this block early', nil) if name == 'block'
        Collections.during_request(outermost: @requests.size == 1) do
          result = Requests.public_send(name, *args.map { |arg| Values.decode(arg) })
          report_changes
          reply = Collections.briefly { line('ok', Values.encode(result)) }
        rescue Exception => e # A syntax error, a stack overflow or an exit is the caller's fault too.
          @requests[-2]&.failure = [request.function, e]
          reply = line('error', printable(explain(e)), (e.number if e.is_a?(Relayed)))
        end
      ensure
        @requests.pop
        Library.report_loaded
        OUTPUT.write(reply || line('error', 'Ruby code left this call with a throw', nil))
      end

      #: () -> void
      def report_changes
        changed = Collections.take_changed
        return if changed.empty?

        ask('changed', nil, *changed.flat_map { |number, collection| [number, Values::Contents.new(collection)] })
      end

      #: (Exception) -> String
      def explain(error)
        message = summary(error)
        place = error.backtrace&.find { |frame| Library.user_code?(frame) }
        place ? "#{message} (at #{place[/\A.*?:\d+/]})" : message
      end

      #: (String, String, Integer) -> Exception
      def relayed(kind, message, number)
        types = { 'break' => StopIteration, 'jump' => Jump, 'argument_error' => ArgumentError, 'unsupported' => NotImplementedError }
        types.fetch(kind, Puppet::ParseError).new(message).extend(Relayed).tap { |error| error.number = number }
      end

      #: (untyped) -> String
      def printable(text)
        text.to_s.dup.force_encoding(Encoding::UTF_8).scrub
      end

      #: () -> Array[untyped]
      def receive
        text = INPUT.gets or exit!(0)
        JSON.parse(text, max_nesting: false)
      end

      #: (*untyped) -> String
      def line(*message)
        JSON.generate(message, max_nesting: false) << "\n"
      end
    end
  end
end
