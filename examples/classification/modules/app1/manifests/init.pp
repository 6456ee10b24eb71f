class app1 {
  $version = lookup('app1_version', String)
  notify { 'app1': message => "app1 ${version} in ${env}" }
}
