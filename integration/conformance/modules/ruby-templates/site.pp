$top = 'top'
$shadowed = 'outer'
class base { $inherited = 'from base' }
class demo ($number = 1.0, $nothing = undef) inherits base {
  $shadowed = undef
  $list = [1, 'two', undef, 3.5, true, default, { 1 => 'a', [2] => 'b', '__ptype' => 'Hash' }]
  $secret = Sensitive('hush')
  $text = "café \u{1F600}\r\n"
  $pattern = /^a.+\/$/
  $settings = { 'b' => [1, { 'c' => undef }], 'a' => 'yes' }
  [
    '<%= @list.inspect %> <%= @number %> <%= @text %> <%= @text.length %>',
    '<%= [@top, @shadowed, @inherited, @nothing, @absent, @osfamily, @title].inspect %>',
    '<%= [defined?(@nothing), defined?(@top), has_variable?("top"), has_variable?("nothing")].inspect %>',
    '<%= [scope["::shadowed"], scope.lookupvar("base::inherited"), scope["no::such"], scope.exist?("nothing")].inspect %>',
    '<%= @secret %> <%= @secret.unwrap %> <%= @secret.is_a?(Puppet::Pops::Types::PSensitiveType::Sensitive) %>',
    'naïve <%= @text.start_with?("café") %> <%= "é".length %> <%= "→ #{@text}" %> <%= @text.sub(/é/, "è") %>',
    '<%= @pattern.inspect %> <%= "abc/".match?(@pattern) %>',
    '<%= @settings.to_yaml %><%= @settings.to_json %><%= JSON.pretty_generate(@settings) %>',
    '<%= [1, 1].to_set.size %> <%= Digest::MD5.hexdigest("a") %> <%= Base64.strict_encode64("a") %>',
    '<%= Gem::Version.new("1.10") > Gem::Version.new("1.9") %> <% require "ipaddr" %><%= IPAddr.new("192.0.2.7/24") %>',
    '<%= scope.function_versioncmp(["1.10", "1.9"]) %> <%= scope.call_function("upcase", ["a"]) %>',
    '<%= scope.function_str2bool(["yes"]) %> <%= scope.function_pick([nil, "", "x"]) %>',
    '<%= scope.call_function("map", [[1, 2]]) { |n| n * 2 }.inspect %>',
    '<%= begin; scope.function_fail(["no"]); rescue Puppet::ParseError; "rescued"; end %>',
    '<%= scope.to_hash.key?("top") %> <%= scope.to_hash["inherited"] %> <%= scope.to_hash.has_key?("nothing") %>',
    '<%= scope.to_hash.keys.grep(/\A(top|inherited|nothing|number)\z/).sort.inspect %>',
    '<%= instance_variable_get("@" + "top") %> <%= @facts["os"]["family"] %>',
    '<%= classes.sort.inspect %> <%= scope.source.name %> <%= scope.resource.title %> <%= scope.catalog.resource("Class[Base]").nil? %>',
    '<% def shout(text) text.upcase + @top end %><%= shout("a") %>',
    '<% [1].each { result = "kept" } %><%= result %>',
    "a\n  <%- if true -%>\nb <%% c %%> <%# d %>\n<% end -%>\n",
    '<%= scope.function_template(["demo/outer.erb"]) %>',
    '<%= scope.call_function("epp", ["demo/inner.epp", { "word" => @top }]) %>',
  ].each |$index, $template| {
    notify { "bare ${index}": message => inline_template($template) }
  }
  notify { 'several': message => template('demo/crlf.erb', 'demo/crlf.erb') }

  $reference = File['/etc/motd']
  $rich = [Timestamp('2020-01-02T03:04:05 UTC'), SemVer('1.2.3'), Integer[1, 5], Binary('YQ=='), Timespan(90)]
  [
    '<%= Puppet::Util::Package.versioncmp("1.10", "1.9") %> <%= @secret.is_a?(Puppet::Pops::Types::PSensitiveType::Sensitive) %>',
    '<%= @settings.to_pson %> <%= Puppet.version %>',
    '<%= @reference %> <%= @reference.title %>',
    '<%= @rich.map { |value| [value.class, value.to_s] }.inspect %>',
    '<%= scope.environment.name %> <%= scope.compiler.environment.module("demo").name %>',
  ].each |$index, $template| {
    notify { "library ${index}": message => inline_template($template) }
  }
}
include demo

define changer ($items, $options) {
  notify { "${title} first": message => inline_template('<% @items.sort!; @options.delete("a") %>') }
  notify { "${title} second": message => [inline_template('<%= @items.inspect %><%= @options.inspect %>'), $items] }
}
changer { 'changes': items => ['b', 'a'], options => { 'a' => 1, 'b' => 2 } }
