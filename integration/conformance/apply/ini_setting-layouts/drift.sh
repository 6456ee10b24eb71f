sed -i 's/^x=10/x=11/' /srv/t/sections
