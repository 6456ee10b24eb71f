$t = 'a'
notify { if true { 'if' }: ; $t ? { default => 'sel' }: ; "${t}1": ; upcase($t): ; [$t].map |$x| { "${x}2" }: ; *['splat']: ; bare-word: ; @(T): }
heredoc
T
