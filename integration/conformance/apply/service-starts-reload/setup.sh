sleeper='ExecStart=/bin/sleep infinity'
installable() { printf '%s\n' "$@" '[Install]' 'WantedBy=multi-user.target'; }

mkdir -p /srv/t /etc/systemd/system-generators /usr/local/lib/systemd/system
cat >/etc/systemd/system-generators/tt <<SCRIPT
#!/bin/sh
[ ! -e /srv/t/wanted ] || printf '%s\n' '[Service]' '$sleeper' >"\$1/\$(cat /srv/t/wanted).service"
SCRIPT
chmod +x /etc/systemd/system-generators/tt
installable '[Service]' "$sleeper" >/usr/local/lib/systemd/system/tt-local.service

cd /etc/systemd/system
printf '%s\n' '[Service]' Type=oneshot RemainAfterExit=yes 'ExecStart=/bin/touch /srv/t/old' >tt-needed.service
installable '[Unit]' Requires=tt-needed.service After=tt-needed.service '[Service]' "$sleeper" >tt-needy.service
installable '[Socket]' ListenStream=/run/tt-listener >tt-listener.socket
installable '[Service]' "$sleeper" >tt-listener.service
installable '[Mount]' What=tmpfs Type=tmpfs Where=/srv/t/volume >srv-t-volume.mount
installable '[Unit]' >tt-all.target
installable '[Service]' "$sleeper" >'tt-a\x2bb.service'
installable '[Service]' Type=oneshot ExecStart=/bin/true >tt-once.service
installable '[Service]' ExecCondition=/bin/false "$sleeper" >tt-skipped.service
installable '[Unit]' StopWhenUnneeded=yes '[Service]' "$sleeper" >tt-unneeded.service
# This keeps tt-needy and tt-needed loaded, as they now are.
printf '%s\n' '[Unit]' After=tt-needy.service >tt-holder.target
systemctl start tt-holder.target
