# Several sources, limits, and what a purge does to a folder that holds something to be spared.
file { '/srv/t/first': source => ['/srv/none', '/srv/two', '/srv/one'], recurse => true }
file { '/srv/t/all': source => ['/srv/two', '/srv/one'], recurse => true, sourceselect => all, ignore => ['.git', '*.{orig,rej}', '*den'] }
file { '/srv/t/limited': source => '/srv/one', recurse => true, recurselimit => 2, source_permissions => use }
file { '/srv/t/zero': source => '/srv/one', recurse => true, recurselimit => 0 }
file { '/srv/t/too-many': source => '/srv/one', recurse => true, max_files => 3 }
file { '/srv/t/file-source': source => '/srv/one/shared', recurse => true }
file { '/srv/t/clash': source => '/srv/one', recurse => true, force => true, ignore => ['.*', 'deep', 'both'] }
File { ensure => directory }
file {
  default: recurse => true, purge => true, force => true;
  '/srv/t/holds-managed': ;
  '/srv/t/holds-ignored': ignore => '*.local';
  '/srv/t/unforced-managed': force => false, owner => 'daemon';
  '/srv/t/remote-purge': recurse => remote, source => '/srv/two';
  '/srv/t/limited-purge': recurselimit => 1, force => false;
  '/srv/t/absent-tree': ensure => absent, force => false;
  '/srv/t/absent-forced': ensure => absent, purge => false;
  '/srv/t/backed-up': backup => '.bak', force => false;
  '/srv/t/unreplaced': replace => false, source => '/srv/two';
}
file { ['/srv/t/holds-managed/sub/managed', '/srv/t/unforced-managed/sub/managed']: ensure => file, content => "kept\n" }
