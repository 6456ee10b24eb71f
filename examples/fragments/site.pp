# Three parts of one machine each add to a message of the day, knowing nothing of each other.
# It needs neither root nor a module: see README.md.

$folder = '/tmp/taut-fragments'

class motd {
  file { $folder: ensure => directory }
  concat_file { 'motd': path => "${folder}/motd", mode => '0644', ensure_newline => true }
  concat_fragment { 'heading': target => 'motd', order => 1, content => 'This machine runs:' }

  # Whoever is on call may leave a notice. The first source that exists is used.
  concat_fragment { 'notice': target => 'motd', order => 99, source => ["${folder}/notice", "${folder}/no-notice"] }
  file { "${folder}/no-notice": content => "No notices.\n", before => Concat_file['motd'] }
}

class web {
  concat_fragment { 'web': target => 'motd', content => '  - a web server' }
}

class mail {
  concat_fragment { 'mail': target => 'motd', content => '  - a mail server' }
}

include motd
include web
include mail
