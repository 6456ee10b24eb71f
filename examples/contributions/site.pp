# Any order gives the same plan.
include backup, web, mail
