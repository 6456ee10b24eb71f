notice(1)
return(1)
