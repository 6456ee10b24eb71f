mkdir /srv/t
printf 'echo "$1" >/srv/t/no-shebang\n' >/srv/bare
printf '#!/bin/sh\necho "$#" >/srv/t/spaced\n' >'/srv/with space'
chmod +x /srv/bare '/srv/with space'
groupadd -g 4210 tt-extra
