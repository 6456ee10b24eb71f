class motd { }
class ::motd::banner { }
