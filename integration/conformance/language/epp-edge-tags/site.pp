notify { 'check 1': message => [
  inline_epp(''), inline_epp('<%% a %%> %> b'), inline_epp("a  <%- -%>  \nb"), inline_epp("a <%= 1 -%>  b"), inline_epp("a <%# c -%>\nb"),
  inline_epp("a <%#- c %> b"), inline_epp('<%= "%>" %>'), inline_epp("<% # comment\n %>x"), inline_epp('<%= 7 % 4 %>'), inline_epp('<%= undef %>|<%= [1, undef] %>'),
  inline_epp('<% if false { %>a<% } elsif true { %>b<% } else { %>c<% } %>'), inline_epp('<% case 1 { 1: { %>one<% } default: { %>no<% } } %>'),
  inline_epp('<% || %>x'), inline_epp("<%# c -%>\n<%- | \$a = 1, \$b = \$a | -%>\n<%= \$b %>"), inline_epp('<%= $a %>', { 'a' => undef }),
  inline_epp('<% |$a = 2| %><%= $a %>', { 'a' => undef }), inline_epp('<% |$a| %><%= $a %>', { 'a' => 1, 'b' => undef }), inline_epp('a<% next() %>b'.regsubst('next..', '')),
  inline_epp('<% $x = [1, 2].map |$i| { %>t<%= $i %><% } %><%= $x %>'), inline_epp("a\r\n<% -%>\r\nb"),
] }
