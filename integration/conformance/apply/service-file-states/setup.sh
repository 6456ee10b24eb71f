etc=/etc/systemd/system lib=/usr/lib/systemd/system run=/run/systemd/system
generator=/etc/systemd/system-generators/tt

static() { printf '%s\n' '[Service]' 'ExecStart=/bin/sleep infinity'; }
installable() { static; printf '%s\n' '[Install]' "${1-WantedBy=multi-user.target}"; }

mkdir -p /srv/t /srv/units "${generator%/*}" $run/multi-user.target.wants
echo '#!/bin/sh' >$generator
chmod +x $generator
for enable in true false mask; do
  end=$enable.service
  static >$lib/tt-static-$end
  installable Also=tt-other.service >$lib/tt-indirect-$end
  installable >/srv/units/tt-generated-$end
  echo "cp /srv/units/tt-generated-$end \$1" >>$generator
  systemd-run --quiet --unit tt-transient-$end sleep infinity
  installable Alias=tt-alias-$end >$lib/tt-real-$end
  ln -s $lib/tt-real-$end $etc/tt-alias-$end
  installable >/srv/units/tt-linked-$end
  ln -s /srv/units/tt-linked-$end $etc
  installable >$lib/tt-masked-runtime-$end
  ln -s /dev/null $run/tt-masked-runtime-$end
  installable >$lib/tt-enabled-runtime-$end
  ln -s $lib/tt-enabled-runtime-$end $run/multi-user.target.wants
  echo '[Service' >$lib/tt-bad-$end
  ln -s $lib/tt-dangling-$end $etc
done
printf '%s\n' '#!/bin/sh' '### BEGIN INIT INFO' '# Provides: tt-removed' '# Default-Start: 2 3 4 5' '# Default-Stop: 0 1 6' \
  '### END INIT INFO' >/etc/init.d/tt-removed
chmod +x /etc/init.d/tt-removed
update-rc.d tt-removed defaults
ln -s $lib/tt-removed.service $etc
systemctl daemon-reload
