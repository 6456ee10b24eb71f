: >/etc/fstab
for from in absent ghost unmounted mounted; do
  for to in absent present unmounted mounted unset; do
    point=/srv/t/$from-$to
    mkdir -p "$point"
    case $from in unmounted | mounted) echo "tmpfs $point tmpfs nodev 0 0" >>/etc/fstab ;; esac
    case $from in ghost | mounted) mount -t tmpfs -o nodev tmpfs "$point" ;; esac
  done
done
