class a {}
define a() {}
