systemctl kill --signal=KILL tt-aliased
systemctl stop tt-instance@a tt-clock.timer tt-sysv || true
rm /etc/systemd/system/multi-user.target.wants/tt-linked.service
