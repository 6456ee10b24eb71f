module Taut
  # The self of an ERB template. Each text is compiled once, to a method.
  class Template
    include Shim::Logging

    # Sending a whole scope is slow and would run every custom fact, so a template gets the variables that
    # it names, unless it may reach others.
    REFLECTION = /instance_(variable|exec)|\b(binding|self|(instance_)?eval)\b|\b(extend|include)[ (]+[A-Z:]/.freeze
    LOCALS = %w[result template template_source escaped_template_source].freeze
    MAX_NESTING = 1000
    MAX_COMPILED = 5000
    MAX_SENT = 200

    # names is nil for all variables. keyed says what is only read a key at a time.
    # sent are the variables that come with each request.
    Compiled = Struct.new(:body, :text, :names, :keyed, :sent)

    @compiled = {}
    @depth = 0
    # A method that one template defines may be called from any other, and read its variables.
    @shared_names = []

    class << self
      # key is a file's digest, or an inline template's text. given are the variables that we said it reads.
      #: (Scope, String?, String, ?Hash[String, untyped]?) -> String
      def render(scope, path, key, given = nil)
        raise Puppet::ParseError, "templates nest deeper than the limit of #{MAX_NESTING} levels" if (@depth += 1) > MAX_NESTING

        @compiled.clear if @compiled.size > MAX_COMPILED
        compiled = @compiled[[path, key]] ||= compile(path, key)
        template = new(scope, path)
        Keyed.during(compiled.keyed) do
          variables(scope, compiled, given).each do |name, value|
            template.instance_variable_set("@#{name.gsub(/\W/, '_')}", value) unless value.nil?
          end
          text = compiled.body.bind_call(template, compiled.text)
          learn(compiled, key, scope)
          text.is_a?(String) ? text : [text].join
        end
      ensure
        @depth -= 1
      end

      private

      # Asks for the variables that a render used to come with the next, since each one that a template
      # looks up through its scope would cost a round trip.
      #: (Compiled, String, Scope) -> void
      def learn(compiled, key, scope)
        return if compiled.names.nil? || compiled.sent.to_a.size > MAX_SENT

        wanted = (compiled.sent.to_a | compiled.names | Variables.of(scope).names_read) - %w[facts ::facts]
        Wire.tell('template_variables', key, compiled.sent = wanted) unless wanted == compiled.sent
      end

      #: (Scope, Compiled, Hash[String, untyped]?) -> Hash[String, untyped]
      def variables(scope, compiled, given)
        return scope.to_hash unless compiled.names

        names = compiled.names | @shared_names
        variables = Variables.of(scope)
        return variables.read(names, 'instance_variables') unless given

        variables.remember(given, compiled.sent.to_a)
        given.merge(variables.read(names - (compiled.names - ['facts']), 'instance_variables'))
      end

      #: (String?, String) -> Compiled
      def compile(path, key)
        require 'erb'
        text = path ? Wire.ask('template_text', nil, path) : key
        path ||= '(erb)'
        # ERB names the encoding in a magic comment, which counts only on a first line.
        source = ERB.new(text, trim_mode: '-').src.dup.force_encoding(text.encoding)
        code = text.scrub.scan(/<%(?![%#])(.*?)(?<!%)%>/m).join("\n")
        Library.prepare(path, code)
        names = code.scan(/@([a-zA-Z_]\w*)/).flatten.uniq
        @shared_names |= names if code.match?(/\bdef\s/)
        return Compiled.new(define(path, source), text, nil, Keyed::NONE) if code.match?(REFLECTION)

        Compiled.new(define(path, source), text, names, Keyed.uses(code))
      end

      # The locals are those that Puppet's binding has, which a block in a template can assign to. ERB's source
      # starts with lines of magic comments.
      #: (String, String) -> UnboundMethod
      def define(path, source)
        header = source[/\A(#.*\n)*/].count("\n")
        body = blank_binding.eval("proc { |string| #{LOCALS.join(' = ')} = nil\n#{source}\n}", path, -header)
        define_method(:__render__, &body)
        instance_method(:__render__).tap { remove_method(:__render__) }
      end
    end

    #: (Scope, String?) -> void
    def initialize(scope, path)
      @__scope__ = scope
      @__file__ = path
    end

    #: () -> Scope
    def scope
      @__scope__
    end

    #: () -> String?
    def file
      @__file__
    end

    #: (String | Symbol) -> bool
    def has_variable?(name)
      scope.include?(name.to_s)
    end

    #: () -> Array[String]
    def classes
      scope.catalog.classes
    end

    #: () -> bot
    def tags
      raise NotImplementedError, 'a template has no tags; use all_tags'
    end

    #: () -> untyped
    def all_tags
      scope.catalog.tags
    end

    #: () -> String
    def to_s
      "template[#{file || 'inline'}]"
    end
    alias inspect to_s

    private

    #: () -> String?
    def script_line
      caller_locations.find { |frame| frame.path == (file || '(erb)') }&.lineno&.to_s
    end
  end
end

# Outside "module Taut", so that a template sees none of our constants, and what it defines lands in Template.
class Taut::Template
  #: () -> Binding
  def self.blank_binding
    binding
  end
end
