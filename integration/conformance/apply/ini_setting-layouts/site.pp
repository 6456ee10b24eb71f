# Where a new setting goes, how it is indented, and what a removal takes with it.
define setting($file, $more) { ini_setting { $title: path => "/srv/t/${file}", * => $more } }
$files = {
  'sections'  => [
    { section => 'a', setting => 'x', value => 10 },
    { section => 'a', setting => 'flag', value => true },
    { section => 'b', setting => 'w', value => ' padded ' },
    { section => 'b', setting => 'new', value => 'a = b' },
    { section => 'b', setting => 'tabbed', value => '', indent_char => "\t", indent_width => 1 },
    { section => 'lone', setting => 'only', ensure => absent },
    { section => 'kept', setting => 'only', ensure => absent },
    { section => 'nowhere', setting => 'k', ensure => absent },
    { section => 'unforced', setting => 'k', value => 'v', force_new_section_creation => false },
    { section => 'fresh', setting => 'one', value => 1 },
    { section => 'fresh', setting => 'two', value => 2 },
    { section => 'bare' },
  ],
  'headless'  => [{ setting => 'g', value => 1 }, { setting => 'h', value => 2 }, { section => 'first', setting => 'l', value => 3 }],
  'blank-top' => [{ setting => 'g', value => 1 }],
  'new'       => [{ section => 's', setting => 'k', value => Sensitive('v') }, { section => 't', setting => 'k' }, { setting => 'g', value => 1 }],
  'spaces'    => [
    { setting => 'UsePAM', value => 'no', key_val_separator => ' ' },
    { setting => 'Banner', value => '/etc/issue', key_val_separator => ' ' },
  ],
  'dialect'   => [{ section => 'a', setting => 'k', value => 'x', key_val_separator => ': ', section_prefix => '<', section_suffix => '>' }],
  'crlf'      => [{ section => 'a', setting => 'y', value => 3 }, { section => 'a', setting => 'z', value => 4 }],
}
$files.each |$file, $settings| {
  $settings.each |$i, $more| { setting { "${file} ${i}": file => $file, more => $more } }
}
file { '/srv/t/trigger': content => "x\n" }
~> ini_setting {
  default: path => '/srv/t/notified', section => 'a', refreshonly => true;
  'set': setting => 'stale', value => 2;
  'unset': setting => 'old', ensure => absent;
}
ini_setting { 'never': path => '/srv/t/notified', section => 'a', setting => 'never', value => 1, refreshonly => true }
