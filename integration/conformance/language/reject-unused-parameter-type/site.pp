# The class is never declared.
class unused (
  Strnig $text,
) { }
