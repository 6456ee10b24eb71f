# Data types that a module defines in Ruby.
class listener (Net::Range $range) {
  notify { 'listener': message => inline_template('<%= @range.size %>') }
}
$range = Net::Range(80, 82)
$host = Hostname.new('WWW')
class { 'listener': range => $range }
notify { 'members': message => [$range.low, $range.size, $range.covers(81), $range.ports |$port| { $port * 2 }, Net::Range(low => 1).high] }
notify { 'values': message => ["${range.shifted(1)}", net::widen($range), $range == Net::Range(80, 82), $range =~ Net::Range, 1 =~ Net::Range] }
notify { 'class': message => [$host.name, $host.original, String(type($host))] }

# Types are values that Ruby can use, wherever they are defined.
type Few = Integer[1, 3]
type Tree = Array[Variant[Few, Net::Protocol, Tree]]
type Point = Object[{ attributes => { x => Integer } }]
$protocol = Net::Protocol
$few = Few
$tree = Struct[{ tree => Tree, Optional[range] => Net::Range }]
$point = Point(1)
notify { 'types':
  message => inline_template(@(ERB)),
    <% @protocol.each do |name| %><%= name %> <% end %><%= @few.each.to_a %> <%= @few %> <%= @tree %>
    <%= [[1, ['tcp']], [4]].map { |items| @tree.instance?('tree' => items) } %>
    <%= scope.call_function('assert_type', [Puppet::Pops::Types::TypeFactory.array_of(@few), [2]]) %>
    <%= scope.call_function('new', [Puppet::Pops::Types::TypeFactory.string, @point]) %>
    | ERB
}
