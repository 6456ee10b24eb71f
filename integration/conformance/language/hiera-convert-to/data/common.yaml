lookup_options:
  "^app::.*password$": {convert_to: Sensitive}
  app::plain_password: {merge: first}
  app::port: {convert_to: [Integer, 8]}
  app::list: {convert_to: [Array, true]}
  whole: {convert_to: String}
app::password: secret
app::plain_password: open
app::port: '17'
app::list: one
app::aliased: "%{alias('app::password')}"
app::quoted: "is %{lookup('app::password')}"
app::nothing: ~
app::nothing_required: ~
whole: {part: 5}
