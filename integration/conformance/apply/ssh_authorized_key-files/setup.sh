mkdir /srv/t /etc/tt-keys
cd /srv/t
rm -rf /etc/skel && mkdir /etc/skel
for user in linked plain planted; do useradd -m -d /srv/t/$user tt-$user; done
mkdir linked/dotfiles plain/.ssh planted/.ssh
ln -s dotfiles linked/.ssh
printf '%s\n' 'from="a b",no-pty   ssh-rsa AAAAa  two words' 'no-pty ssh-rsa AAAAb stripped' 'ssh-rsa AAAAc' \
  '  # indented comment' 'ssh-rsa AAAAd mover' >plain/.ssh/authorized_keys
echo '# not theirs' >root-only
ln -s /srv/t/root-only planted/.ssh/authorized_keys
for user in linked plain planted; do chown -hR tt-$user: $user; done
install -o tt-plain -g tt-plain -m 644 /dev/null /etc/tt-keys/own
