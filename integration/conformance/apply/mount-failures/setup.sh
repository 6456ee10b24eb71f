mkdir -p /srv/t/{no-device,nofail,busy,busy-ghost}
echo 'tmpfs /srv/t/busy tmpfs defaults 0 0' >/etc/fstab
mount /srv/t/busy
mount -t tmpfs tmpfs /srv/t/busy-ghost
for name in busy busy-ghost; do (cd /srv/t/$name && exec setsid sleep 600 >/dev/null 2>&1) & done
