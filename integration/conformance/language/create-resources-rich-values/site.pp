define shows ($value) {
  notify { "type of ${title}": message => String(type($value, 'generalized')) }
}
create_resources('shows', {
  'regexp'    => { value => /x/ },
  'nested'    => { value => [{ 'k' => /x/ }] },
  'version'   => { value => SemVer('1.2.3') },
  'span'      => { value => Timespan(90) },
  'binary'    => { value => Binary('YWJj') },
  'sensitive' => { value => Sensitive('s') },
  'type'      => { value => Integer[1] },
  'shared'    => {},
}, { value => /shared/ })
