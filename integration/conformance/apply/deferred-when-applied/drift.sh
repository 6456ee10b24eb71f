echo drifted >/srv/second
echo other >/srv/lines.new && mv /srv/lines.new /srv/lines
rm /srv/app/made
