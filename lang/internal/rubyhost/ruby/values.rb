module Taut
  # Converts between Ruby objects and Puppet's rich-data JSON. What JSON cannot carry keeps its identity
  # for the length of a compile: "Go" is a numbered value of the compiler's, and "Ruby" one of ours.
  module Values
    TYPE = '__ptype'.freeze
    VALUE = '__pvalue'.freeze
    MAX_NESTING = 1000
    INTEGERS = (-(2**63)...2**63).freeze

    # Stands for a value that Puppet's library cannot build, such as an object of a type from site code.
    Foreign = Struct.new(:to_s)

    class << self
      #: () -> void
      def reset
        @numbers = {}.compare_by_identity
        @lent = []
      end

      #: (untyped) -> untyped
      def decode(data)
        case data
        when Array then data.map! { |item| decode(item) }
        when Hash then data.key?(TYPE) ? decode_rich(data, data[VALUE]) : data.transform_values! { |item| decode(item) }
        else data
        end
      end

      #: (untyped, ?Integer) -> untyped
      def encode(object, depth = 0)
        raise ArgumentError, "a value contains itself, or nests deeper than #{MAX_NESTING} levels" if depth > MAX_NESTING

        case object
        when String then encode_string(object)
        when nil, true, false, Float then object
        when Integer then INTEGERS.cover?(object) ? object : raise(RangeError, "#{object} does not fit a 64-bit Integer")
        when Array then object.map { |item| encode(item, depth + 1) }
        when Hash then encode_hash(object, depth + 1)
        when Shim::Sensitive then rich('Sensitive', encode(object.unwrap, depth + 1))
        else encode_other(object)
        end
      end

      private

      #: (Hash[String, untyped], untyped) -> untyped
      def decode_rich(data, inner)
        case data[TYPE]
        when 'Hash' then decode(inner).each_slice(2).to_h
        when 'Sensitive' then Shim::Sensitive.new(decode(inner))
        when 'Default' then :default
        when 'Symbol' then inner.to_sym
        when 'Bytes' then inner.unpack1('m').force_encoding(Encoding::UTF_8)
        when 'Ruby' then @lent.fetch(inner)
        when 'Go' then adopt(data).tap { |object| @numbers[object] = inner }
        end
      end

      #: (Hash[String, untyped]) -> untyped
      def adopt(data)
        case data['kind']
        when 'Regexp' then Regexp.new(data['data'])
        when 'Callable' then block(data[VALUE], *data['data'])
        when 'Puppet::LookupContext' then LookupContext.new(data['data'])
        else Library.from_data(data['data']) { Foreign.new(data['text']) }
        end
      end

      #: (Integer, Integer, Integer?) -> Proc
      def block(number, least, most)
        block = proc { |*args| Wire.ask('block', nil, number, args) }
        parameters = ([[:req]] * least) + (most ? [[:opt]] * (most - least) : [[:rest]])
        block.define_singleton_method(:arity) { least == most ? least : -least - 1 }
        block.define_singleton_method(:parameters) { parameters }
        block.define_singleton_method(:parameter_count) { parameters.size }
        block
      end

      #: (String) -> untyped
      def encode_string(text)
        return text if text.ascii_only?

        utf8 = text.encoding == Encoding::BINARY ? text.dup.force_encoding(Encoding::UTF_8) : text.encode(Encoding::UTF_8)
        utf8.valid_encoding? ? utf8 : rich('Bytes', [text].pack('m0'))
      end

      #: (Hash[untyped, untyped], Integer) -> Hash[String, untyped]
      def encode_hash(hash, depth)
        pairs = hash.map { |key, item| [encode(key, depth), encode(item, depth)] }
        pairs.all? { |key, _| key.is_a?(String) && key != TYPE } ? pairs.to_h : rich('Hash', pairs.flatten(1))
      end

      #: (untyped) -> untyped
      def encode_other(object)
        return rich('Go', @numbers[object]) if @numbers.key?(object)

        case object
        when :undef then nil
        when :default then { TYPE => 'Default' }
        when Symbol then rich('Symbol', object.to_s)
        when Regexp then rich('Regexp', (object.options & 7).zero? ? object.source : object.to_s)
        when Proc then lend(object).merge('arity' => object.arity)
        else Library.to_data(object) || lend(object).merge('text' => encode_string(object.to_s))
        end
      end

      #: (untyped) -> Hash[String, untyped]
      def lend(object)
        rich('Ruby', @lent.push(object).size - 1)
      end

      #: (String, untyped) -> Hash[String, untyped]
      def rich(type, inner)
        { TYPE => type, VALUE => inner }
      end
    end
  end
end
