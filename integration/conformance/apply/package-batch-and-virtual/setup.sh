# deb NAME VERSION [CONTROL_LINE]: builds /srv/repo/NAME_VERSION.deb, with one conffile.
deb() {
  local d=/srv/build/$1_$2 out=/srv/repo/$1_$2.deb
  mkdir -p "$d/DEBIAN" "$d/etc" "$d/opt/$1" /srv/repo
  printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' \
    'Maintainer: Nobody <nobody@example.test>' 'Description: sample' ${3:+"$3"} >"$d/DEBIAN/control"
  echo "/etc/$1.conf" >"$d/DEBIAN/conffiles"
  echo "shipped with $2" >"$d/etc/$1.conf"
  echo "$2" >"$d/opt/$1/version"
  dpkg-deb -Znone --build "$d" "$out"
  { cat "$d/DEBIAN/control"; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
    "${out##*/}" "$(stat -c %s "$out")" "$(sha256sum <"$out" | cut -d' ' -f1)"; } >>/srv/repo/Packages
}

# Makes /srv/repo the only source that apt knows.
publish() {
  rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/*
  echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
  apt-get update
}

mkdir /srv/t
cd /srv/t
for p in one two options conf source seeded library gone-a gone-b residue was-held; do deb tt-$p 1.0; deb tt-$p 2.0; done
deb tt-real 1.0 'Provides: tt-virtual'
deb tt-other-real 1.0 'Provides: tt-other-virtual (= 1.0), tt-spare'
deb tt-options 3.0 'Recommends: tt-recommended'
deb tt-recommended 1.0
deb tt-broken 1.0 'Depends: tt-nowhere'
publish
dpkg -i /srv/repo/tt-{conf,library,gone-a,gone-b,residue,was-held,other-real}_1.0.deb
dpkg -r tt-residue
apt-mark auto tt-library
apt-mark hold tt-was-held tt-gone-b
echo 'local edit' >/etc/tt-conf.conf
echo 'tt-seeded tt-seeded/colour string green' >/srv/answers
