# What happens when several lines match, or none does.
file_line {
  'all': path => '/srv/t/all', line => 'a=2', match => '^a=', multiple => true, replace_all_matches_not_matching_line => true;
  'several': path => '/srv/t/several', line => 'a=3', match => '^a=\h$', multiple => true;
  'after each': path => '/srv/t/after-each', line => 'new', after => '^mark', multiple => true;
  'after first': path => '/srv/t/after-first', line => 'new', match => '^new', after => '^mark';
  'after none': path => '/srv/t/after-first', line => 'end', after => '^nothing';
  'kept': path => '/srv/t/kept', line => 'a=3', match => '^a=', replace => false;
  'no append': path => '/srv/t/no-append', line => 'b=1', match => '^b=', append_on_no_match => false;
  'absent': path => '/srv/t/absent', ensure => absent, match => '^a=', match_for_absence => true, multiple => true;
  'absent exact': path => '/srv/t/absent-exact', ensure => absent, line => 'mark', match => '^a=';
  'too many': path => '/srv/t/refused', line => 'a=3', match => '^a=';
  'too many anchors': path => '/srv/t/refused', line => 'new', after => '^mark';
  'too many absent': path => '/srv/t/refused', ensure => absent, match => '^a=', match_for_absence => true;
  'lookahead': path => '/srv/t/lookahead', line => 'a=one', match => '^a=(?!2)';
  'crlf same': path => '/srv/t/crlf', line => 'a=1';
  'crlf replaced': path => '/srv/t/crlf', line => 'b=2', match => '^b=';
  'latin1': path => '/srv/t/latin1', line => 'tea', encoding => 'iso-8859-1';
  'link': path => '/srv/t/link', line => Sensitive('y');
  'missing': path => '/srv/t/missing', line => 'x';
  'missing absent': path => '/srv/t/missing', line => 'x', ensure => absent;
}
