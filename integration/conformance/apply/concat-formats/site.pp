# Merged data, ties in the order, tags, and what fragments and their file mean to other resources.
['json', 'json-pretty', 'json-array', 'json-array-pretty', 'yaml'].each |$format| {
  concat_file { "/srv/t/${format}": format => $format, force => true }
  concat_fragment {
    default: target => "/srv/t/${format}";
    "${format} 1": content => '{"z": 1, "list": [1, 2.50], "map": {"a": "<é>\n/", "none": {}}, "empty": []}';
    "${format} 2": content => '{"z": 2, "list": [2.5, "3", {"k": null}], "map": {"b": true}, "big": 1.0e+20}';
  }
}
['alpha', 'numeric'].each |$order| {
  concat_file { "/srv/t/${order}": order => $order, tag => $order }
  $places = { 'b' => '1', 'a' => '010', 'Z' => 10, 'c' => '2', 'd' => '01' }
  $places.each |$name, $place| {
    concat_fragment { "${name} ${order}": tag => $order, order => $place, content => "${name} ${place}\n" }
  }
}
concat_file { '/srv/t/underscores': order => alpha, ensure_newline => true }
['1', '1_', '1-', '1__a', '1a', '1_a'].each |$place| {
  concat_fragment { "u${place}": target => '/srv/t/underscores', order => $place, content => $place }
}
concat_fragment { 'blank': target => '/srv/t/underscores', content => '' }
concat_file { '/srv/t/later/child': owner => 'tt-late' }
file { '/srv/t/later': ensure => directory, recurse => true, purge => true }
user { 'tt-late': ensure => present, uid => 4300, gid => 0 }
file { '/srv/t/link': ensure => link, target => '/srv/t/last' }
concat_file { '/srv/t/last': }
concat_file { '/srv/t/scalars': format => yaml }
concat_fragment { 'scalars':
  target  => '/srv/t/scalars',
  content => @(END),
    # a comment
    plain: [yes, 'yes', 0644, '0644', 1e3, 1_000, ~, '', y, 'a: b', /etc/x, -x, 1.0, '1.0', 10.0.0.1, it's]
    80: {nested: [[1, 2], {}]}
    | END
}
concat_file { '/srv/t/nothing': format => yaml }
