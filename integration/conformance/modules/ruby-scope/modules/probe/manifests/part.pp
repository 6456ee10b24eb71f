define probe::part (Optional[String] $size = undef, Array $needs = []) {
  notify { "part ${title}": message => [count_calls(), probe::ask(@(RUBY))] }
    scope.resource.to_hash
    scope.resource.keys
    [scope.resource.name, scope.resource.type, scope.resource.line, scope.resource.evaluated?, scope.resource.builtin_type?]
    [scope.source.type, scope.source.name, scope.source.module_name, scope.parent_module_name]
    scope.to_hash(false, true).sort_by(&:first)
    [scope.parent, scope.enclosing_scope, scope.inherited_scope, scope.find_global_scope, closure_scope]
    [scope.resource.tagged?('child'), scope.resource.tags.to_a.sort]
    | RUBY
}
