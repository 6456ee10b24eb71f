grep . /srv/ledger/* /srv/log /srv/skipped
