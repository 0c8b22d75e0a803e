# shellcheck shell=sh disable=SC2154
remote_path
[ -e "$path" ] || fail "there is no $path, or it cannot be seen"
[ -d "$path" ] || [ -f "$path" ] || fail "$path is not a file or a folder"
[ -r "$path" ] || fail "cannot read $path"
[ -z "$PUPDECK_HIDE_STDERR" ] || exec 2>/dev/null
if [ -f "$path" ]; then
  printf f
  exec cat "$path"
fi
printf d
tar -cf - -C "$path" .
code=$?
# From GNU tar, 1 only means that a file grew while it was read, as logs do.
if [ $code = 1 ] && tar --version 2>&1 | grep -q 'GNU tar'; then exit 0; fi
exit $code
