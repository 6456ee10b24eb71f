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
