# Runs before every embedded script. What it offers is described in script.go.
module Taut
  EXIT_NO_PUPPET = 78

  INPUT = STDIN.dup
  OUTPUT = STDOUT.dup
  STDIN.reopen(File::NULL)
  STDOUT.reopen(STDERR)
  STDOUT.sync = OUTPUT.sync = true
  # Ends any unfinished line that something in RUBYOPT printed.
  OUTPUT.write("\n")

  @sources = IO.open(3) { |packed| packed.tap(&:rewind).read.split("\0", -1).drop(1).each_slice(2).to_h }
  @loaded = {}

  #: (String) -> void
  def self.load(path)
    return if @loaded[path]

    @loaded[path] = true
    RubyVM::InstructionSequence.compile(@sources.fetch(path), "taut/#{path}").eval
  end

  #: () -> void
  def self.require_puppet
    require 'rubygems'
    require 'puppet'
  rescue LoadError => e
    raise unless e.path == 'puppet'

    exit!(EXIT_NO_PUPPET)
  end

  # Facter asks for cloud metadata through one module, to which an empty answer means "not in this cloud".
  # Prepending wins over the methods that Facter defines later, whatever facter.conf says.
  module NoMetadata
    class << self
      # Set only while a cloud's fact is resolved on a machine whose firmware names that cloud.
      attr_accessor :lifted
    end

    %i[get_request put_request].each do |name|
      define_method(name) { |*arguments| NoMetadata.lifted ? super(*arguments) : '' }
    end
  end
end

module Facter
  module Util
    module Resolvers
      module Http
        singleton_class.prepend(Taut::NoMetadata)
      end
    end
  end
end

Process.setproctitle("taut: #{ARGV.first}")
Taut.load(ARGV.shift)
