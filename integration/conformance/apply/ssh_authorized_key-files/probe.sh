# Lists everything under the given paths, with content. "$" marks a newline.
show() {
  find "$@" 2>/dev/null | sort | while read -r p; do
    if [ -L "$p" ]; then
      echo "$p -> $(readlink "$p") $(stat -c %U:%G "$p")"
    else
      stat -c '%n %A %U:%G' "$p"
      [ ! -f "$p" ] || cat -A "$p" | awk '!/^# HEADER/ { print "    " $0 }'
    fi
  done
}

show /srv/t /etc/tt-keys
