module Taut
  # Converts between Ruby objects and the JSON on the wire.
  #
  # An array starts with its number in Collections, and a hash ends with its number under "__pid". One that the
  # other side already has is sent as "Same". Whatever else JSON cannot carry is an object with a "__ptype", as in
  # Puppet's rich data. "Go" is a numbered value of the compiler's and "Ruby" one of ours: both keep their identity
  # for the length of a compile.
  module Values
    TYPE = '__ptype'.freeze
    VALUE = '__pvalue'.freeze
    NUMBER = '__pid'.freeze
    MAX_NESTING = 1000
    INTEGERS = (-(2**63)...2**63).freeze

    # What a collection holds now, to be sent even though the compiler knows the collection.
    Contents = Struct.new(:collection)

    # Stands for a value that Puppet's library cannot build, such as an object of a type from a manifest.
    # It can be printed and passed on.
    class Foreign
      attr_reader :to_s, :build_error
      alias inspect to_s

      #: (String, String, Exception) -> void
      def initialize(kind, text, build_error)
        @kind = kind
        @to_s = text
        @build_error = build_error
      end

      private

      #: (Symbol, *untyped) -> bot
      def method_missing(name, *)
        raise Unsupported, "calling #{name} in Ruby on this #{@kind}, which Puppet's library could not build"
      end

      #: (Symbol, bool) -> bool
      def respond_to_missing?(*)
        false
      end
    end

    class << self
      #: () -> void
      def reset
        @numbers = {}.compare_by_identity
        @lent = []
      end

      #: (untyped) -> untyped
      def decode(data)
        case data
        when Array
          number = data.shift
          Collections.adopt(number, data.map! { |item| decode(item) })
        when Hash
          number = data.delete(NUMBER) or return decode_rich(data, data[VALUE])
          Collections.adopt(number, data.transform_values! { |item| decode(item) })
        else data
        end
      end

      #: (untyped, ?Integer) -> untyped
      def encode(object, depth = 0)
        raise ArgumentError, "a value contains itself, or nests deeper than #{MAX_NESTING} levels" if depth > MAX_NESTING

        case object
        when String then encode_string(object)
        when nil, true, false then object
        when Float then object.finite? ? object : rich('Float', object.to_s)
        when Integer then INTEGERS.cover?(object) ? object : raise(RangeError, "#{object} does not fit a 64-bit Integer")
        when Array, Hash
          number = Collections.number_of(object)
          number ? rich('Same', number) : encode_collection(object, depth + 1) { Collections.add(object) }
        when Contents then encode_collection(object.collection, depth + 1) { 0 }
        when Shim::Sensitive then rich('Sensitive', encode(object.unwrap, depth + 1))
        when Keyed then encode(object.to_hash, depth)
        else encode_other(object)
        end
      end

      # Makes an object that came from the compiler go back as it is now, and not as it came.
      #: (untyped) -> untyped
      def disown(object)
        @numbers.delete(object)
        object
      end

      private

      #: (Hash[String, untyped], untyped) -> untyped
      def decode_rich(data, inner)
        case data[TYPE]
        when 'Same' then Collections.fetch(inner)
        when 'Pairs' then Collections.adopt(inner.shift, inner.map { |item| decode(item) }.each_slice(2).to_h)
        when 'Frozen' then freeze_deeply(Collections.unwatched { decode(inner) })
        when 'Sensitive' then Shim::Sensitive.new(decode(inner))
        when 'Default' then :default
        when 'Symbol' then inner.to_sym
        when 'Float' then inner == 'NaN' ? Float::NAN : Float::INFINITY * (inner.start_with?('-') ? -1 : 1)
        when 'Bytes' then inner.unpack1('m').force_encoding(Encoding::UTF_8)
        when 'Binary string' then inner.b
        when 'Ruby' then @lent.fetch(inner)
        when 'Go' then adopt(data).tap { |object| @numbers[object] = inner }
        end
      end

      #: (untyped) -> untyped
      def freeze_deeply(object)
        return object if object.frozen?

        case object
        when Array then object.each { |item| freeze_deeply(item) }.freeze
        when Hash then object.each_value { |item| freeze_deeply(item) }.freeze
        when String then object.freeze
        else object
        end
      end

      #: (Hash[String, untyped]) -> untyped
      def adopt(data)
        case data['kind']
        when 'Regexp' then Regexp.new(data['data'])
        when 'Callable' then block(data['data'])
        when 'Puppet::LookupContext' then LookupContext.new(data['data'])
        when 'Iterator' then RichData.iterator(decode(data['data']))
        else RichData.build(data['data']) { |error| Foreign.new(data['kind'], data['text'], error) }
        end
      end

      #: (Array[[String, String]]) -> Proc
      def block(described)
        parameters = described.map { |parameter| parameter.map(&:to_sym) }
        required = parameters.count { |kind, _| kind == :req }
        block = proc { |*args| Wire.ask('block', nil, block, args.freeze) }
        block.define_singleton_method(:arity) { required == parameters.size ? required : -required - 1 }
        block.define_singleton_method(:parameters) { parameters.map(&:dup) }
        block.define_singleton_method(:closure) { raise Unsupported, 'the closure of a block' }
        block
      end

      #: (String) -> untyped
      def encode_string(text)
        return rich('Binary string', [text].pack('m0')) if text.encoding == Encoding::BINARY && !text.empty?
        return text if text.ascii_only?

        utf8 = text.encode(Encoding::UTF_8)
        utf8.valid_encoding? ? utf8 : rich('Bytes', [text].pack('m0'))
      end

      # The block gives the number. It comes last, so that a collection which contains itself meets the limit.
      #: (untyped, Integer) { () -> Integer } -> untyped
      def encode_collection(collection, depth)
        return collection.map { |item| encode(item, depth) }.unshift(yield) if Array === collection

        pairs = collection.map { |key, item| [encode(key, depth), encode(item, depth)] }
        return rich('Pairs', pairs.flatten(1).unshift(yield)) unless pairs.all? { |key, _| key.is_a?(String) && key != TYPE && key != NUMBER }

        pairs.push([NUMBER, yield]).to_h
      end

      #: (untyped) -> untyped
      def encode_other(object)
        return rich('Go', @numbers[object]) if @numbers.key?(object)

        case object
        when :undef then nil
        when :default then { TYPE => 'Default' }
        when Symbol then rich('Symbol', object.to_s)
        when Regexp then rich('Regexp', (object.options & 7).zero? ? object.source : object.to_s)
        when Proc then encode_proc(object)
        when Resource then rich('Reference', object.title.to_s).merge('type' => object.type)
        else
          data = RichData.describe(object)
          data ? rich('Data', data).merge('lent' => lend(object)) : rich('Ruby', lend(object)).merge('text' => encode_string(object.to_s.dup.force_encoding(Encoding::UTF_8)))
        end
      end

      # Like Puppet, this counts a block's parameters as optional, and a lambda's as required.
      #: (Proc) -> Hash[String, untyped]
      def encode_proc(block)
        kinds = block.parameters.map(&:first)
        rich('Ruby', lend(block)).merge('least' => kinds.count(:req), 'most' => (kinds.size unless kinds.include?(:rest)))
      end

      #: (untyped) -> Integer
      def lend(object)
        @lent.push(object).size - 1
      end

      #: (String, untyped) -> Hash[String, untyped]
      def rich(type, inner)
        { TYPE => type, VALUE => inner }
      end
    end
  end
end
