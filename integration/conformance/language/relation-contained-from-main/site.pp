class a($noop = true) { notify { 'in a': } tag 'late' contain b }
class b { notify { 'in b': loglevel => err } d { 'x': schedule => daily } }
define d() { notify { "in ${title}": } }
contain a
require b
tag 'top'
