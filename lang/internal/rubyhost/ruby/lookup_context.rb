module Taut
  # The last argument of a Hiera backend. Its cache stays on this side, where it can hold any Ruby object.
  class LookupContext
    class << self
      #: () -> void
      def reset
        @stores = Hash.new { |stores, id| stores[id] = [{}, {}] }
      end

      attr_reader :stores
    end

    #: (Integer) -> void
    def initialize(cache_id)
      @cache, @files = LookupContext.stores[cache_id]
    end

    %w[module_name environment_name interpolate].each do |method|
      define_method(method) { |*args| Wire.ask('lookup_context', nil, self, method, args, nil) }
    end

    #: () { () -> String } -> nil
    def explain(&text)
      Wire.ask('lookup_context', nil, self, 'explain', [], text)
    end

    # A throw, so that a backend's own rescue does not take it for a failure.
    #: () -> bot
    def not_found
      throw :no_such_key
    end

    #: (untyped, untyped) -> untyped
    def cache(key, value)
      @cache[key] = value
    end

    #: (Hash[untyped, untyped]) -> nil
    def cache_all(entries)
      @cache.update(entries)
      nil
    end

    #: (untyped) -> bool
    def cache_has_key(key)
      @cache.key?(key)
    end

    #: (untyped) -> untyped
    def cached_value(key)
      @cache[key]
    end

    #: () ?{ (untyped, untyped) -> void } -> untyped
    def cached_entries(&block)
      @cache.to_a.each(&block)
    end

    #: (String) ?{ (String) -> untyped } -> untyped
    def cached_file_data(path)
      @files.fetch(path) do
        content = Wire.ask('lookup_context', nil, self, 'cached_file_data', [path], nil)
        @files[path] = block_given? ? yield(content) : content
      end
    end

    #: () -> String
    def inspect
      "taut's stand-in for Puppet's lookup context"
    end
  end
end
