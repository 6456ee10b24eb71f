define d($require) {}
