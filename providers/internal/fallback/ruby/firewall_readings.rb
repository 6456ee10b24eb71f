module Taut
  # For each rule that it checks or inserts, puppetlabs-firewall lists and parses all the rules again, several
  # times. Within one request, this has it do only once what would give the same answer.
  module FirewallReadings
    class << self
      #: (Puppet::Resource::Catalog) -> void
      def reuse(catalog)
        types = catalog.resources.map(&:class).uniq.select { |type| %i[firewall firewallchain].include?(type.name) }
        types.each do |type|
          next reuse_listing(type.my_provider, :get) if type.respond_to?(:my_provider) # since release 7

          type.providers.map { |name| type.provider(name) }.each do |provider|
            reuse_listing(provider, :instances)
            reuse_parsing(provider) if provider.respond_to?(:rule_to_hash)
          end
        end
      end

      private

      # Only a check can, as it changes nothing. A first argument is the Resource API's context.
      #: (Object, Symbol) -> void
      def reuse_listing(reader, name)
        return unless Puppet[:noop]

        answers = {}
        reader.singleton_class.prepend(Module.new do
          # The provider for IPv6 inherits the method, and has its own answer.
          define_method(name) { |*arguments| (answers[[self, arguments.drop(1)]] ||= super(*arguments)).dup }
        end)
      end

      # A provider changes what it is given, so each gets a copy.
      #: (Class) -> void
      def reuse_parsing(provider)
        answers = {}
        provider.singleton_class.prepend(Module.new do
          define_method(:rule_to_hash) do |*arguments|
            Marshal.load(answers[[self, *arguments.map(&:to_s)]] ||= Marshal.dump(super(*arguments)))
          end
        end)
      end
    end
  end
end
