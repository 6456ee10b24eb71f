mkdir /srv/t /srv/one /srv/two
cd /srv
mkdir -p one/{both,deep/er/est,.git} two/{both,second} one/is-dir
for f in one/{shared,both/one,deep/er/est/leaf,.git/config,.hidden,x.orig,is-file,is-dir/in} two/{shared,both/two,second/only}; do echo $f >$f; done
chmod 751 one/shared
chown daemon one/shared
cd t
mkdir -p {holds-managed,holds-ignored,unforced-managed,remote-purge,limited-purge,absent-tree,absent-forced,backed-up,unreplaced}/sub
touch {holds-managed,holds-ignored,unforced-managed,remote-purge,limited-purge,absent-tree,absent-forced,backed-up,unreplaced}/{stray,sub/stray}
touch holds-ignored/sub/keep.local holds-ignored/.dot.local
echo kept | tee {holds-managed,unforced-managed}/sub/managed unreplaced/shared
mkdir -p clash/is-file/in
touch clash/is-dir
