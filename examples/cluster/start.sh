#!/usr/bin/env bash
# Usage: start.sh [FOLDER [MANIFEST]]
# Runs a broker and five nodes on loopback until interrupted. All that they write is in FOLDER.
# Needs taut on the PATH, but not root. Set PORT if 4222 is taken.
set -euo pipefail

dir=$(realpath -m "${1:-$(mktemp -d)}")
manifest=${2:-$(dirname "$0")/site.pp}
export TAUT_BUS=nats://127.0.0.1:${PORT:-4222} TAUT_CONFIG=/dev/null FACTER_cluster_dir=$dir
declare -A environments=([web1]=production [web2]=production [web3]=test [lb]=production [monitor]=operations)

mkdir -p "$dir"
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
trap 'exit 0' INT TERM

taut bus serve --listen "${TAUT_BUS#nats://}" --vardir "$dir/state/bus" 2>"$dir/bus.log" &
for node in "${!environments[@]}"; do
  taut run "$manifest" --certname "$node" --environment "${environments[$node]}" \
    --vardir "$dir/state/$node" 2>"$dir/$node.log" &
done
for node in web1 web2 web3 lb monitor; do
  taut wait --vardir "$dir/state/$node" || { cat "$dir/bus.log" >&2; exit 1; }
done

taut exports
cat <<END

The cluster is running. In another terminal:

  tail $dir/*.txt
  taut nodes --bus $TAUT_BUS
  \$EDITOR $manifest

Ctrl-C stops it.
END
wait
