function f(String $a) {}

f(1)
