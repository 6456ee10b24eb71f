cd /srv/t
sed -i s/22/23/ joined
sed -i /^ops/d aliases
