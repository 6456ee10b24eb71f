# Neighbours that fail alone, virtual names and the rarer attributes. An "ok-" file appears only if its
# package succeeded.
$neighbours = ['tt-one', 'tt-unknown', 'tt-broken', 'tt-two']
package { $neighbours: }
$neighbours.each |$name| { file { "/srv/t/ok-${name}": ensure => file, require => Package[$name] } }
package { 'tt-virtual': allow_virtual => true }
package { 'tt-other-virtual': ensure => absent, allow_virtual => true }
package { 'tt-options': install_options => ['--no-install-recommends', { '--option' => 'Debug::NoLocking=false' }] }
package { 'tt-conf': ensure => latest, configfiles => replace }
package { 'tt-library': ensure => latest }
package { 'tt-source': ensure => '1.0', source => '/srv/repo/tt-source_1.0.deb' }
package { 'tt-seeded': responsefile => '/srv/answers' }
package { 'tt-was-held': ensure => '2.0' }
package { ['tt-gone-a', 'tt-gone-b']: ensure => absent }
package { 'tt-residue': ensure => purged }
package { 'tt-no-source': provider => dpkg }
-> file { '/srv/t/ok-no-source': ensure => file }
