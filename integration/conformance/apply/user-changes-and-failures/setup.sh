mkdir /srv/t
cd /srv/t
rm -rf /etc/skel && mkdir /etc/skel
groupadd -g 4210 tt-one
groupadd -g 4211 tt-two
groupadd -g 4212 tt-own-group
useradd -u 4201 -g tt-one -G tt-two -c Old -e 2040-01-01 -m -d /srv/t/old tt-changed
useradd -u 4202 -g tt-one -m -d /srv/t/wiped tt-wiped
useradd -u 4203 -g tt-two tt-either
useradd -u 4204 -g tt-one tt-bad-change
