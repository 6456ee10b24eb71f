module PuppetX
  module Net
    class Hostname
      attr_reader :name, :original

      def initialize(name)
        @original = name
        @name = name.downcase
      end
    end
  end
end
