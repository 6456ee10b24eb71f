notice(epp('nope/t.epp'))
