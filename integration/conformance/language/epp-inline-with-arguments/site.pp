class c { $local = 'local' notify { 'check 1': message => [inline_epp('<%= $local %>'), inline_epp('<%= $local %>', {}), inline_epp('<%= $local %> <%= $a %>', { a => 1 })] } }
include c
