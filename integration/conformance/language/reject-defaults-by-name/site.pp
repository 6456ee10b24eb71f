Resource['notify'] { loglevel => info }
