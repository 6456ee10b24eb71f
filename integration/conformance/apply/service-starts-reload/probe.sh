for unit in tt-generated tt-needy tt-listener.socket srv-t-volume.mount tt-all.target 'tt-a\x2bb' tt-local tt-once tt-skipped; do
  echo "$unit:" $(systemctl is-active "$unit") $(systemctl is-enabled "$unit")
done
ls /srv/t
