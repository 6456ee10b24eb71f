rm -f /var/spool/cron/crontabs/*
crontab - <<'END'
SHELL=/bin/sh
1  1 * * * /bin/true stray
# Puppet Name: forgotten
A=1
2 2 * * * /bin/true forgotten
# Puppet Name: settings
B=2
# a remark
A=1
3   3 * * * /bin/true settings
# Puppet Name: cleared
C=3
@daily /bin/true cleared
# Puppet Name: was timed
4 4 * * * /bin/true timed
END
echo '@hourly /bin/true stray' | crontab -u daemon -
