class basic {
  notify { 'basic': message => "${facts['hostname']} belongs to ${application}" }
}
