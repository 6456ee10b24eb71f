Puppet::Functions.create_function(:'probe::declare', Puppet::Functions::InternalFunction) do
  dispatch :declare do
    scope_param
  end

  def declare(scope)
    made = Puppet::Parser::Resource.new('file', '/made', scope: scope, source: scope.source)
    made.set_parameter(:content, 'before')
    scope.compiler.add_resource(scope, made)
    made[:owner] = 'after'

    changed = scope.findresource('File', '/etc/changed')
    changed[:mode] = '0600'
    changed.set_parameter('tag', 'by::ruby')
    changed.tag('Extra')
    changed.delete(:owner)
    changed[:require] << Puppet::Resource.new('file', '/made')
    changed.parameters[:content].value = 'new'

    unwanted = scope.compiler.findresource(Puppet::Pops::Evaluator::Runtime3ResourceSupport.find_resource_type(scope, 'probe::part'), 'unwanted')
    scope.catalog.remove_resource(unwanted)
    scope.compiler.resources.delete(unwanted)
    changed
  end
end
