class mail {
  mail::domain { ['example.org', 'example.com']: }
}
