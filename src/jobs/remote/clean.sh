# shellcheck shell=sh disable=SC2154
remote_path
for place in "$PUPDECK_TMPDIR" "$path" "$(dirname "$path")"; do
  rm -rf "$place/.pupdeck.$PUPDECK_ID"
done
