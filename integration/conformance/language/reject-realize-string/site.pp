realize('nope')
