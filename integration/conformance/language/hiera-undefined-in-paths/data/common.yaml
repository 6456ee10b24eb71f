text: "<%{given}|%{facts.absent}|%{1}>"
