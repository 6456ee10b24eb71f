class c($a = ($b = 1)) {}
