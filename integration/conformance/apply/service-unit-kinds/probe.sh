units() {
  for u; do echo "$u $(systemctl is-active "$u") $(systemctl is-enabled "$u" 2>/dev/null)"; done
}

units tt-{aliased,linked,dropped,instance@a,static,clock.timer,sysv}
grep '' /srv/t/*.starts
