# @summary Returns the sorted names of the nodes that match, as PuppetDB knows them.
#
# taut has this function built in, and never loads this file. Puppet loads it, so that one code base serves both.
#
# @param wanted A class that the nodes include, and the environment that they are in. '*' is any environment.
#
# @example
#   $web = taut::nodes('class' => 'role::web', 'environment' => 'production')
function taut::nodes(
  Struct[{ Optional['class'] => String[1], Optional['environment'] => String[1] }] $wanted = {},
) >> Array[String] {
  $class_name = $wanted['class'].then |$text| { $text.regsubst(/\A::/, '') }
  $environment_name = $wanted['environment'].then |$text| { if $text != '*' { $text.downcase } }

  # The query is built of arrays, so that no name can be taken for part of it.
  $tests = [
    ['null?', 'catalog_timestamp', false],
    $environment_name.then |$text| { ['=', 'catalog_environment', $text] },
    $class_name.then |$text| {
      $declares_class = ['and', ['=', 'type', 'Class'], ['=', 'title', $text.split('::').capitalize.join('::')]]
      ['in', 'certname', ['from', 'resources', ['extract', 'certname', $declares_class]]]
    },
  ].filter |$test| { $test =~ NotUndef }
  $stored = puppetdb_query(['from', 'nodes', ['extract', 'certname', ['and'] + $tests]]).map |$row| { $row['certname'] }

  # PuppetDB has only this node's previous catalog, or none on its first run.
  $in_environment = $environment_name == undef or $environment_name == $server_facts['environment']
  $has_class = $class_name == undef or defined(Class[$class_name])
  $this_node = if $in_environment and $has_class { [$trusted['certname']] } else { [] }

  ($stored + $this_node).unique.sort
}
