mkdir /srv/t
cd /srv/t
for name in all several after-each after-first kept no-append absent absent-exact refused lookahead; do
  printf 'a=1\nmark\na=2\nmark\nlast' >$name
done
printf 'a=1\r\nb=1\r\n' >crlf
printf 'caf\351\n' >latin1
printf 'x\n' >real
chmod 640 real
ln -s real link
