mkdir -p /srv/t/{outer,remounted,cycled,idle,swap,ghost}
for name in remounted cycled idle swap; do echo "tmpfs /srv/t/$name tmpfs noexec 0 0"; done >/etc/fstab
for name in remounted cycled swap ghost; do
  mount -t tmpfs tmpfs /srv/t/$name
  touch /srv/t/$name/was-here
done
