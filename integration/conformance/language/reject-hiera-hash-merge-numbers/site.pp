notify { 'ports': message => lookup('ports', Hash, 'hash').keys }
