mkdir /srv/t
cd /srv/t
printf '[a]\nx=1\n\n[b]\n    y = 2\n  z = 3\n; w = old\n\n\n[lone]\nonly = 1\n[kept]\nonly = 1\n\n' >sections
printf '[first]\nk = v' >headless
printf '\n\n[first]\nk = v\n' >blank-top
printf 'Port 22\n#Banner none\nUsePAM   yes\n' >spaces
printf '<a>\nk: v\nk: w\n' >dialect
printf '[a]\r\nx = 1\r\ny = 2 \r\n' >crlf
printf '[a]\nstale = 1\nold = 1\n' >notified
