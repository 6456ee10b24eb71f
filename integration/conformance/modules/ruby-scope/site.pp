# What Ruby code can ask of the scope, the compiler, the catalog and resources.
$top = 'top'
$nothing = undef
class base { $inherited = 'base' }
class child inherits base {
  File { group => 'staff' }
  file { '/etc/slash/': ensure => directory, require => [[Class['base']], undef], tag => 'One' }
  @notify { 'virtual': }
  probe::part { 'first': needs => [File['/etc/slash']] }
  notify { 'child': message => probe::ask(@(RUBY)) }
    [scope.inherited_scope, scope.enclosing_scope, scope.parent, scope.source.parent, scope.source.module_name]
    %w[inherited nothing absent module_name child::top absent::top ::top facts kernel].map { |name| scope.exist?(name) }
    %w[inherited nothing absent].map { |name| scope.include?(name) }
    [scope.bound?('title'), scope.bound?('top'), closure_scope.bound?('kernel'), scope.to_hash(true, true).key?('nothing')]
    [scope.is_topscope?, scope.is_classscope?, scope.is_nodescope?, scope.compiler.topscope.equal?(closure_scope)]
    [scope.lookupdefaults('File').transform_values(&:value), scope.lookupdefaults('file')]
    [scope.class_scope('base')['inherited'], scope.class_scope('absent'), scope.find_hostclass('base').name, scope.find_definition('base')]
    scope.with_local_scope('top' => 'hidden') { |inner| [inner['top'], inner.call_function('inline_epp', '<%= $top %>')] } << scope['top']
    [scope.setvar('top', 'mine'), scope['top'], scope['::top']]
    scope.setvar('top', 'again')
    scope.setvar('1', 'match')
    catch(:undefined_variable) { scope['absent']; 'read' }
    catch(:undefined_variable) { scope['caller_module_name']; scope['3']; 'read' }
    scope.findresource('File[/etc/slash]').to_hash.transform_values(&:to_s)
    scope.findresource('file', '/etc/slash/').then { |r| [r.name, r[:name], r[:title], r[:absent], r.tags.to_a.sort, r.include?(:ensure)] }
    scope.findresource('File[/etc/slash]').then { |r| [r.is_a?(Puppet::Resource), Puppet::Parser::Resource === r, r.equal?(r.resolve)] }
    scope.findresource(:notify, 'virtual').then { |r| [r.virtual?, r.exported?, r.scope, r.tagged?('child'), r.class?] }
    [scope.findresource('Class', 'main'), scope.findresource('Class', :main).title, scope.findresource('class', 'base').title, scope.findresource('File', '/absent')]
    scope.findresource('no brackets')
    [scope.resource.file, scope.resource.line, scope.findresource('File[/etc/slash]').line, scope.with_global_scope { |top| top['top'] }]
    [scope.findresource(nil, 'absent'), scope.findresource(nil, 'base'), scope.findresource('', 'base'), scope.findresource(:component, 'File[/etc/slash]')]
    [scope.catalog.resources.map(&:ref), scope.compiler.resources.map(&:ref)]
    [scope.catalog.classes, scope.catalog.tags.to_a.sort, scope.catalog.name, scope.catalog.environment]
    scope.compiler.node.then { |node| [node.name, node.facts.values['kernel'], node.parameters['kernel'], node.classes, node.environment.name] }
    [scope.environment.known_resource_types.find_hostclass('base').name, scope.environment.module('probe').name]
    [scope.respond_to?(:newscope), scope.respond_to?(:tags), scope.is_a?(Puppet::Parser::Scope)]
    scope.no_such_method
    | RUBY
}
function leaves() { probe::rescues([1]) |$x| { return('left') } 'stayed' }

node default {
  include child
  file { '/etc/changed': content => 'old', owner => 'root', require => [Class['base']] }
  probe::part { 'unwanted': }
  notify { 'after': require => probe::declare() }
  notify { 'bom': message => template('probe/marked.erb') }
  notify { 'legacy': message => [count_calls(), count_calls(), probe::quote('x')] }
  notify { 'blocks':
    message => [
      probe::blocks() |$a, $b| { }, probe::blocks() |$a, *$rest| { }, probe::blocks() |String $a| { },
      probe::blocks() |Integer $a| { }, probe::blocks() || { }, probe::blocks() |$a, $b, $c, $d = 1| { }, probe::blocks(),
      leaves(), probe::rescues([1, 2].reverse_each) |$x| { $x }, probe::rescues([1]) |$x| { fail('no') },
    ],
  }
  notify { 'calls': message => probe::ask(@(RUBY)) }
    [scope.call_function('upcase', 'one'), scope.call_function(:old_echo, { 'a' => 1 }), scope.call_function('old_echo', [nil, [nil], /a/])]
    [scope.function_old_echo([nil]), scope.function_sprintf(['%03d', 7]), scope.function_include(['base'])]
    scope.function_old_echo('bare')
    scope.function_old_echo([])
    scope.function_absent([])
    scope.function_lookup(['key'])
    %i[old_echo template notice lookup unwrap absent].map { |name| Puppet::Parser::Functions.function(name) }
    %i[old_echo notice].map { |name| [Puppet::Parser::Functions.rvalue?(name), Puppet::Parser::Functions.arity(name)] }
    scope.compiler.loaders.private_environment_loader.then { |found| [found.load(:function, 'upcase').call(scope, 'a'), found.load(:function, 'absent')] }
    call_function('absent')
    call_function('upcase')
    call_function('probe::blocks', 1)
    call_function('probe::missing_key')
    call_function('lookup', 'absent')
    call_function('fail', 'no')
    scope.call_function('inline_template', '<%= {}.fetch(1) %>')
    [call_function('map', [5, 6]) { |value| value }, call_function('map', [5, 6]) { |index, _value| index }]
    [call_function('each', [1, 2]) { |value| break value }, catch(:out) { call_function('with', 1) { |value| throw :out, value } }, call_function('abs', -1)]
    [Puppet[:strict], Puppet.settings[:strict_variables], Puppet[:certname], Puppet.settings.value(:storeconfigs), Puppet.version]
    [Puppet.lookup(:global_scope), Puppet.lookup(:current_environment).name, File.basename(Puppet::Pops::PuppetStack.top_of_stack.first)]
    Puppet::Pops::Lookup.lookup('absent', nil, 'default', true, nil, Puppet::Pops::Lookup::Invocation.new(scope))
    [call_function('with', Float::INFINITY) { |f| f }, call_function('with', { '__pid' => 1, 2 => 3 }) { |hash| hash }]
    scope['facts']['os']['name'] = 'other'
    scope['os'].delete('name')
    | RUBY
}
