mkdir -p /srv/t/{'with space',slash,crlf,twice,noted,bound,'the source',renamed}
mount -t tmpfs tmpfs '/srv/t/the source'
touch '/srv/t/the source/inside'
printf '%s\n' \
  '# <file system>  <mount point>  <type>' \
  '  # an indented comment' \
  $'# a comment from Windows\r' \
  '' \
  $' \t' \
  'lonely' \
  'UUID=0a1b-2c3d   /boot/efi/   vfat   umask=0077   0   1' \
  'LABEL=my\040disk /srv/other\040disk ext4 defaults 0 2 # a note' \
  '/dev/sdx1 /srv/two-fields' \
  'proc /proc proc' \
  '/dev/sdx2 /srv/four-fields ext4 noauto' \
  '/dev/sdx3 none swap sw 0 0' \
  '/dev/sdx4 none swap sw 0 0' \
  'tmpfs /srv/t/with\040space tmpfs defaults 0 0' \
  $'tmpfs\t\t/srv/t/slash//  tmpfs\tdefaults' \
  $'tmpfs /srv/t/crlf tmpfs nodev 0 0\r' \
  'tmpfs /srv/t/twice tmpfs nosuid 0 0' \
  'tmpfs /srv/t/twice tmpfs nodev 0 0' \
  'tmpfs /srv/t/noted tmpfs nodev 0 0 # why it is here' \
  'tmpfs /srv/t/moved tmpfs nodev 1 2' \
  '' '' >/etc/fstab
printf 'tmpfs /srv/t/unended tmpfs defaults 0 0' >/srv/t/unended.tab
