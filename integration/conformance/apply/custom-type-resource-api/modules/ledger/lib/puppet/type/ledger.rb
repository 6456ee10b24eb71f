require 'puppet/resource_api'

Puppet::ResourceApi.register_type(
  name: 'ledger',
  desc: 'One entry in a book, kept as /srv/ledger/BOOK.ENTRY.',
  features: ['canonicalize'],
  title_patterns: [
    { desc: 'book/entry', pattern: %r{\A(?<book>[^/]+)/(?<entry>.+)\z} },
    { desc: 'entry alone', pattern: /\A(?<entry>.+)\z/ },
  ],
  attributes: {
    ensure: { type: 'Enum[present, absent]', desc: 'Whether it exists.', default: 'present' },
    book: { type: 'String', desc: 'The book.', behaviour: :namevar },
    entry: { type: 'String', desc: 'The entry.', behaviour: :namevar },
    text: { type: 'Optional[String]', desc: 'Its first line, in lower case.' },
    secret: { type: 'Optional[Sensitive[String]]', desc: 'Its second line.' },
    directory: { type: 'String', desc: 'Where the books are.', behaviour: :parameter, default: '/srv/ledger' },
  },
  autorequire: { file: '$directory' },
)
