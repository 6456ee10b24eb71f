# Shows fstab, in which "$" marks a newline, and what is mounted under /srv/t.
for f in /etc/fstab /srv/t/*.tab; do
  [ -f "$f" ] || continue
  stat -c '%n %A %U:%G' "$f"
  cat -A "$f" | awk '!/^# HEADER/ { print "    " $0 }'
done
awk '$5 ~ "^/srv/t/" { print $5, $6 }' /proc/self/mountinfo | sort
find /srv/t -type f ! -name '*.tab' | sort
