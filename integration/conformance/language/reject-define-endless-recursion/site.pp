define d() { d { "${title}x": } }
d { 'x': }
