list: [1, a, ~, {k: v}, 1.0]
map: {a: 1, b: [x]}
nothing: ~
empty: "a%{}b%{::}c%{''}d%{ }e"
unclosed: "100%{ and %"
spaces: "%{ ::osfamily } %{ lookup('map.a') }"
collections: "%{lookup('list')} %{hiera('map')} %{lookup('nothing')}|%{facts.is_virtual}"
percent: "%{literal('%')}{SERVER_NAME}"
percent_twice: "%{lookup('percent')}"
scoped: "%{scope('facts.os.name')} %{scope(\"here\")} %{holder::inner} %{::holder::inner}"
from_variable: "%{template}"
alias_missing: "%{alias('none')}"
alias_undef: "%{alias('nothing')}"
"%{osfamily}": top-level keys are left alone
keys: {"%{osfamily}": "%{here}", "%{lookup('map.a')}": [["%{here}"]]}
overridden: "%{here} %{lookup('map')} %{extra} %{lookup('extra')}"
symbols:
  :key: 1
