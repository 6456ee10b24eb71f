require 'puppet/resource_api/simple_provider'

class Puppet::Provider::Ledger::Ledger < Puppet::ResourceApi::SimpleProvider
  def canonicalize(_context, resources)
    resources.each { |resource| resource[:text] = resource[:text].downcase if resource[:text].is_a?(String) }
  end

  def get(_context)
    Dir['/srv/ledger/*.*'].map do |path|
      book, entry = File.basename(path).split('.')
      text, secret = File.readlines(path, chomp: true)
      secret &&= Puppet::Pops::Types::PSensitiveType::Sensitive.new(secret)
      { title: "#{book}/#{entry}", book: book, entry: entry, ensure: 'present', text: text, secret: secret }.compact
    end
  end

  def create(_context, name, should)
    raise 'the entry is refused' if should[:text] == 'refused'

    File.write(path(name), [should[:text], should[:secret]&.unwrap].compact.map { |line| "#{line}\n" }.join)
  end
  alias update create

  def delete(_context, name)
    File.delete(path(name))
  end

  private

  def path(name)
    "/srv/ledger/#{name[:book]}.#{name[:entry]}"
  end
end
