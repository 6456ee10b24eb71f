define plan($dirs = ['default']) { notify { $title: message => $dirs } }
@plan { 'declared': dirs => 'own'; 'bare': ; 'undef': dirs => undef }
Plan <| |> { dirs +> 'added' }
