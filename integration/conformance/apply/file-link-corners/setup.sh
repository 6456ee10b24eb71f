mkdir /srv/t
cd /srv/t
mkdir -p real/sub src/sub elsewhere
echo top >real/top
echo deep >real/sub/deep
for n in content absent same retarget backed-up present; do echo old >behind-$n; ln -s behind-$n $n; done
chmod 640 behind-content
ln -s nowhere dangling-content
ln -s nowhere dangling-unreplaced
ln -s elsewhere dir
ln -s elsewhere dir-unreplaced
ln -s behind-same content-only
echo a >src/a
ln -s a src/to-a
ln -s sub src/to-sub
echo b >src/sub/b
mkdir follow-tree
ln -s ../real/sub follow-tree/in
