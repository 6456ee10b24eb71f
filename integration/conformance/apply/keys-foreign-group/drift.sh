echo 'ssh-ed25519 AAAAlost lost-laptop' >/home/ann/.ssh/authorized_keys
