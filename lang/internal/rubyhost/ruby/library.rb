module Taut
  # Loads Puppet's library, which takes a second or more, at the moment that code turns out to need it:
  # when a constant, a method or a file is missing. The code then carries on from where it was.
  module Library
    # What Puppet would have loaded, and is enough by itself.
    STANDARD = {
      'yaml' => %i[YAML Psych to_yaml], 'set' => %i[Set to_set], 'digest' => %i[Digest], 'base64' => %i[Base64],
      'uri' => %i[URI], 'pathname' => %i[Pathname], 'ipaddr' => %i[IPAddr], 'time' => %i[Date DateTime iso8601],
      'openssl' => %i[OpenSSL], 'etc' => %i[Etc],
      'tempfile' => %i[Tempfile], 'fileutils' => %i[FileUtils], 'stringio' => %i[StringIO], 'socket' => %i[Socket],
      'securerandom' => %i[SecureRandom], 'timeout' => %i[Timeout], 'rubygems' => %i[Gem]
    }.flat_map { |feature, names| names.map { |name| [name, feature] } }.to_h.freeze
    SHIMMED = %w[puppet puppet/parser/functions].freeze
    # Asking whether something exists trips no hook, so code that asks gets the library beforehand.
    PROBE = /defined\?[ (]*(::)?(?!Facter)[A-Z]|(?<!Facter)\.const_defined\?|\bPuppet[\w:]*\.respond_to\?|respond_to\?[ (]*:to_pson/.freeze
    FACTER_PROBE = /defined\?[ (]*(::)?Facter|\bFacter[\w:]*\.(respond_to|const_defined)\?/.freeze

    @libs = {}
    @sources = { '(erb)' => true }
    @reported = 0

    class << self
      attr_reader :libs

      # libs maps each lib folder of the environment and its modules to its real path.
      #: (String, Array[String], Hash[String, String]) -> void
      def configure(name, modulepath, libs)
        @name = name
        @modulepath = modulepath
        @libs = libs
        $LOAD_PATH.concat(libs.keys)
      end

      #: () -> void
      def load
        return if @loaded

        @loaded = true
        Wire.tell('log', 'debug', "loading Puppet's library for #{caller.find { |frame| user_code?(frame) } || caller(1, 2).last}")
        Taut.require_puppet
        Puppet.initialize_settings([])
        LibraryBindings.install(environment)
      end

      #: () -> bool
      def loaded?
        @loaded == true
      end

      #: () -> bool
      def installed?
        require 'rubygems'
        Gem.find_files('puppet.rb').any?
      end

      # Whether the method that asks was called by a module's code, and not by the library.
      #: () -> bool
      def called_by_user?
        user_code?(caller(2, 1).first)
      end

      #: () -> untyped
      def environment
        load
        @environment ||= Puppet::Node::Environment.create(@name.to_sym, @modulepath)
      end

      # Notes code that is about to be evaluated.
      #: (String, String) -> void
      def prepare(path, code)
        @sources[path] = true
        require 'facter' if code.b.match?(FACTER_PROBE) && installed?
        load if code.b.match?(PROBE) && installed?
      end

      # Loads whatever may give owner the missing name. It returns whether to look again.
      #: (untyped, Symbol) -> bool
      def supply(owner, name)
        return false if @loaded || @requiring
        return true if STANDARD.key?(name) && require(STANDARD[name])

        namespace = Module === owner ? owner.name.to_s[/\A\w+/] : nil
        return true if namespace == 'Facter' && require('facter')
        return false unless namespace == 'Puppet' || (!(NilClass === owner) && installed?)

        load
        true
      end

      #: (String) { () -> bool } -> bool
      def around_require(feature, &plain)
        return yield if @loaded || @requiring
        return false if SHIMMED.include?(feature)

        load if feature.start_with?('puppet/', 'hiera')
        return yield if @libs.each_key.any? { |lib| File.file?("#{lib}/#{feature.delete_suffix('.rb')}.rb") }

        require_library(feature, &plain)
      end

      #: (String) -> bool
      def user_code?(frame)
        @sources.key?(frame[/\A.*?(?=:\d)/]) || !on_module_path(frame).nil?
      end

      # Tells the compiler which files of modules have been required, since they are inputs of the compile.
      #: () -> void
      def report_loaded
        return if @reported == $LOADED_FEATURES.size

        @reported = $LOADED_FEATURES.size
        paths = $LOADED_FEATURES.filter_map { |path| on_module_path(path) }
        Wire.tell('loaded', paths) unless paths.empty?
      end

      #: () { (untyped) -> untyped } -> untyped
      def with_loaders
        yield loaders.private_environment_loader
      end

      # The library's own loaders, which give it types. They are nil while they are being made.
      #: () -> untyped
      def loaders
        load
        return @loaders if @loaders || @making_loaders

        begin
          @making_loaders = true
          @loaders = Puppet::Pops::Loaders.new(environment)
        ensure
          @making_loaders = false
        end
      end

      # Loaders keep the types that they have read, which may be edited between compiles.
      #: () -> void
      def reset
        @environment&.loaders = @loaders = nil
      end

      private

      # The hooks rest meanwhile: Puppet could not be loaded on top of half a library that it uses.
      #: (String) { () -> bool } -> bool
      def require_library(feature)
        @requiring = true
        yield
      rescue LoadError
        raise if Object.const_defined?(:Gem)

        require 'rubygems'
        require feature
      ensure
        @requiring = false
      end

      #: (String) -> String?
      def on_module_path(path)
        @libs.each do |lib, real|
          return path if path.start_with?("#{lib}/")
          return lib + path.delete_prefix(real) if path.start_with?("#{real}/")
        end
        nil
      end
    end

    module ConstantHook
      #: (Symbol) -> untyped
      def const_missing(name)
        return super unless Library.supply(self, name)

        # The lexical scope of the lookup is gone; the enclosing modules are the nearest thing to it.
        parts = self.name.to_s.scan(/(?<=\A|::)[A-Z]\w*/)
        enclosing = (1...parts.size).map { |count| Object.const_get(parts.first(count).join('::')) }
        owner = [self, *enclosing.reverse].find { |candidate| candidate.const_defined?(name) }
        (owner || self).const_get(name)
      end
    end

    module ObjectHook
      private

      #: (Symbol, *untyped) -> untyped
      def method_missing(name, *args, &block)
        Library.supply(self, name) && respond_to?(name, true) ? __send__(name, *args, &block) : super
      end
      ruby2_keywords :method_missing

      #: (Symbol, bool) -> bool
      def respond_to_missing?(name, _private)
        STANDARD.key?(name) && Library.supply(self, name) && respond_to?(name)
      end

      #: (untyped) -> bool
      def require(feature)
        Library.around_require(feature.to_s) { super(feature) }
      end
    end

    Module.prepend(ConstantHook)
    Object.include(ObjectHook)
  end
end
