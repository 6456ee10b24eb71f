define site () { notify { $title: } }
Site['later'] { noop => true }
site { 'later': }
