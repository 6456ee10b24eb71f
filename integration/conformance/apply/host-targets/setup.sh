mkdir /srv/t
cd /srv/t
umount /etc/hosts 2>/dev/null || true
rm -f /etc/hosts
printf '%s\n' '127.0.0.1 localhost case' '::1 localhost ip6-localhost' '  192.0.2.1 indented' 'nonsense' \
  '192.0.2.2 mover # note' '192.0.2.3 twice' '192.0.2.4 twice' '192.0.2.5 quiet  one   two #old' '' '' >/etc/hosts
printf '192.0.2.9 only\n' >emptied
printf '%s\n' '# keys' 'a,alias   ssh-rsa  AAAAa with a comment' 'b,gone ssh-ed25519 AAAAb' 'b ssh-rsa AAAAb2' \
  '@revoked c ssh-rsa AAAAc' '|1|salt|hash ssh-rsa AAAAhashed' >known
