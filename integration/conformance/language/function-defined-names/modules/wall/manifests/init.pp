class wall { }
