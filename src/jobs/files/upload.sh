# shellcheck shell=sh disable=SC2154
remote_path
if [ -d "$path" ]; then path=${path%/}/$PUPDECK_NAME; fi
case $path in */) fail "there is no folder $path" ;; esac
# Beside its place, so that it arrives whole or not at all.
make_work "$(dirname "$path")"
receive "$work/new"
if [ ! -d "$path" ]; then
  mv -f "$work/new" "$path"
elif [ -d "$work/new" ]; then
  cp -RPpf "$work/new/." "$path"
else
  fail "$path is a folder"
fi
