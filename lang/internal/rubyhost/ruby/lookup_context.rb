module Taut
  # The last argument of a Hiera backend, with the methods of Puppet::LookupContext. hiera/context.go is its
  # other half. The cache stays on this side, where it can hold any Ruby object, unless Puppet code used it first.
  class LookupContext
    # Has the methods that a context's cache answers.
    class Cache
      def initialize
        @entries = {}
      end

      #: (untyped, untyped) -> untyped
      def cache(key, value)
        @entries[key] = value
      end

      #: (Hash[untyped, untyped]) -> nil
      def cache_all(entries)
        @entries.update(entries)
        nil
      end

      #: (untyped) -> bool
      def cache_has_key(key)
        @entries.key?(key)
      end

      #: (untyped) -> untyped
      def cached_value(key)
        @entries[key]
      end

      #: () -> Hash[untyped, untyped]
      def cached_entries
        @entries.dup
      end
    end

    class << self
      # caches holds each backend's Cache, or nil if the compiler has it. file_data is shared by all backends.
      attr_reader :caches, :file_data

      #: () -> void
      def reset
        @caches = {}
        @file_data = {}
      end
    end

    #: (Integer) -> void
    def initialize(cache_id)
      @cache_id = cache_id
    end

    #: () -> String?
    def module_name
      ask('module_name')
    end

    # Puppet keeps an environment's name as a symbol.
    #: () -> Symbol
    def environment_name
      ask('environment_name').to_sym
    end

    #: (untyped) -> untyped
    def interpolate(value)
      case value
      when String then value.b.include?('%{') ? ask('interpolate', value) : value
      when Array then value.map { |item| interpolate(item) }
      when Hash then value.to_h { |key, item| [interpolate(key), interpolate(item)] }
      else value
      end
    end

    #: () { () -> String } -> nil
    def explain(&text)
      ask('explain') { text.call } if text
    end

    # A throw, so that a backend's own rescue does not take it for a failure.
    #: () -> bot
    def not_found
      throw :no_such_key
    end

    #: (untyped, untyped) -> untyped
    def cache(key, value)
      use_cache('cache', key, value)
    end

    #: (Hash[untyped, untyped]) -> nil
    def cache_all(entries)
      use_cache('cache_all', entries)
    end

    #: (untyped) -> bool
    def cache_has_key(key)
      use_cache('cache_has_key', key)
    end

    #: (untyped) -> untyped
    def cached_value(key)
      use_cache('cached_value', key)
    end

    #: () ?{ (untyped, untyped) -> void } -> Enumerator[untyped, untyped]?
    def cached_entries(&block)
      entries = use_cache('cached_entries')
      return entries.each unless block

      entries.each { |pair| block.arity == 2 ? yield(*pair) : yield(pair) }
      nil
    end

    #: (String | Pathname) ?{ (String) -> untyped } -> untyped
    def cached_file_data(path)
      LookupContext.file_data.fetch(path) do
        content = read(File.path(path))
        LookupContext.file_data[path] = block_given? ? yield(content) : content
      end
    end

    #: () -> bot
    def invocation
      raise Puppet::Error, "taut does not support a lookup context's method 'invocation', which is private to Puppet"
    end

    #: () -> String
    def inspect
      "taut's stand-in for Puppet's lookup context"
    end

    private

    #: (String, *untyped) ?{ (*untyped) -> untyped } -> untyped
    def ask(method, *args, &block)
      Wire.ask('lookup_context', nil, self, method, args, block)
    end

    # Asks for what no method of Puppet's type gives.
    #: (String, *untyped) ?{ (*untyped) -> untyped } -> untyped
    def request(name, *args, &block)
      ask('Ruby request', name, *args, &block)
    end

    #: (String, *untyped) -> untyped
    def use_cache(method, *args)
      cache = LookupContext.caches.fetch(@cache_id) { LookupContext.caches[@cache_id] = claim_cache }
      cache ? cache.public_send(method, *args) : request('cache', method, args)
    end

    #: () -> Cache?
    def claim_cache
      cache = Cache.new
      cache if request('claim_cache') { |method, args| cache.public_send(method, *args) }
    end

    # The compiler reads the file, so that it is an input of the compile.
    #: (String) -> String
    def read(path)
      request('read', path)
    rescue Puppet::ParseError
      # A backend may rescue Errno::ENOENT and the like, so let the system say what is wrong, if it can.
      File.read(path, 1)
      raise
    end
  end
end
