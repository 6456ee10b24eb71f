notify { 'plain': message => [Any, String, Integer, Array, Hash, Boolean, Undef, Numeric, Enum, Variant, Tuple, Pattern, Struct, Optional, Sensitive, Regexp] }
notify { 'scalars': message => [Integer[default, 2], Float[1.5], String[1], Enum[b, a], Enum[a, true], Pattern[/a/], Regexp[/b/], Boolean[true]] }
notify { 'collections': message => [Array[String], Array[Integer, 1], Hash[String, Any], Hash[String, Integer, 1, 2], Tuple[String, Integer], Collection[1]] }
notify { 'wrappers': message => [Optional[String], Optional[a], NotUndef[String], Variant[String, Integer], Type[Integer], Sensitive[String]] }
notify { 'struct': message => Struct[{ a => String, Optional[b] => Integer }] }
