# Syncs resources through the installed Puppet, one JSON request a line. docs/fallback.md has the protocol.
Taut.require_puppet
require 'json'
require 'fileutils'
Taut.load('ruby/node.rb')
Taut.load('ruby/whereabouts.rb')
Taut.load('ruby/http_settings.rb')
Taut.load('ruby/site.rb')
Taut.load('ruby/transaction.rb')
Taut.load('ruby/rpm_listing.rb')
Taut.load('ruby/unlocked_zypper.rb')
Taut.load('ruby/firewall_readings.rb')
Taut.load('ruby/sync.rb')

module Taut
  class Server
    #: () -> void
    def initialize
      @site = Site.new
    end

    #: () -> void
    def serve
      INPUT.each_line do |line|
        request = JSON.parse(line, max_nesting: false)
        case request.fetch('action')
        when 'start' then Node.start(request)
        when 'configure' then HttpSettings.change(request.fetch('settings'))
        when 'declare' then @site.declare(request)
        when 'load' then OUTPUT.puts(answer { @site.load })
        else OUTPUT.puts(in_child { Sync.new(@site, request).run })
        end
      end
    end

    private

    #: () { () -> Hash[Symbol, untyped] } -> String
    def answer
      JSON.generate(Node.printable(yield))
    rescue StandardError, ScriptError => e
      rejection(e.message)
    end

    #: (String) -> String
    def rejection(reason)
      JSON.generate(failed: true, changed: false, error: true, exception: Node.printable(reason))
    end

    # Providers keep what they read in class variables, and expect the process to end with the run.
    # Only a process of its own gives each request a true view of the machine.
    #: () { () -> Hash[Symbol, untyped] } -> String
    def in_child(&work)
      reader, writer = IO.pipe
      pid = fork do
        [reader, INPUT, OUTPUT].each(&:close)
        writer.puts(answer(&work))
        exit!(0)
      end
      writer.close
      reply = reader.gets
      return reply.tap { Process.detach(pid) } if reply&.end_with?("\n")

      rejection("the provider ended its process (#{Process.wait2(pid).last.to_s.sub(/\Apid \d+ /, '')})")
    ensure
      reader.close
    end
  end
end

Taut::Server.new.serve
