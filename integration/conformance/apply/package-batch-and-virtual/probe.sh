packages() {
  dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'tt-*' 2>/dev/null | grep -v not-installed
  grep -s '' /etc/tt-*.conf /opt/tt-*/version
}

packages
apt-mark showauto 'tt-*'
ls /srv/t
echo get tt-seeded/colour | debconf-communicate
