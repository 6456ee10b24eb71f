lookup_options:
  merged: {merge: deep}
users:
  zed: {uid: 3}
"with.dot": plain
port: 8080
copy: "%{alias('users.ann.groups')}"
text: "%{lookup('users.ann.groups.1')}/%{lookup('users.\"b.c\".uid')}/%{lookup('users.none')}/%{facts.os.release.major}/%{facts.none.deeper}"
