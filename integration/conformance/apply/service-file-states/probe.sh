cd /srv/t
for state in static indirect generated transient alias linked masked-runtime enabled-runtime bad dangling missing; do
  for enable in true false mask; do
    unit=tt-$state-$enable
    echo "$unit:" $(systemctl is-enabled $unit 2>/dev/null) $(ls $unit.* 2>/dev/null | cut -d. -f2)
  done
done
ls /etc/rc2.d/*tt-removed
rm -f ./*
