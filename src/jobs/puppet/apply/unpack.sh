# shellcheck shell=sh disable=SC2154
# Receives a checkout and the edits to it, which come first on the input. run.sh calls it.
unpack_checkout() {
  eval "set -- $PUPDECK_NEEDED_PATHS"
  for needed; do
    [ -e "$needed" ] || refuse lacks "$needed"
  done

  while IFS= read -r edit && [ "$edit" != end ]; do
    printf '%s\n' "$edit"
  done >"$work/edits"
  receive "$PUPDECK_CHECKOUT"
  while read -r verb name argument; do
    file=$PUPDECK_CHECKOUT/$(printf %b "$name")
    mkdir -p "${file%/*}" || fail "cannot write $file"
    case $verb in
      link) rm -f "$file" && ln -s "$(printf %b "$argument")" "$file" ;;
      write) rm -f "$file" && printf %b "$argument" >"$file" ;;
      append) { cat "$file" 2>/dev/null; printf %b "$argument"; } >"$work/edited" && mv -f "$work/edited" "$file" ;;
      unmark) tail -c +4 "$file" >"$work/edited" && mv -f "$work/edited" "$file" ;;
      folder) mkdir -p "$file" ;;
    esac || fail "cannot write $file"
  done <"$work/edits"

  # Facter passes over a program that it may not run, and the fact would be missing without a word.
  if [ -n "$PUPDECK_FACT_PROGRAM" ] && [ ! -x "$PUPDECK_CHECKOUT/$PUPDECK_FACT_PROGRAM" ]; then
    refuse noexec "$PUPDECK_TMPDIR"
  fi
  # Puppet would put these folders ahead of the modulepath.
  unset PUPPETLIB
}
