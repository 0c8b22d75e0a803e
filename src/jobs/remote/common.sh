# shellcheck shell=sh disable=SC2034
fail() { printf 'pupdeck: %s\n' "$1" >&2; exit 125; }
make_work() {
  work=$1/.pupdeck.$PUPDECK_ID
  mkdir -m 700 "$work" || fail "cannot make a temporary folder in $1"
  trap 'rm -rf "$work"' EXIT
  trap 'exit 143' HUP INT TERM
}
receive() {
  cat >"$work/.part" || fail "cannot write to $work"
  [ "$(wc -c <"$work/.part")" -eq "$PUPDECK_SIZE" ] || fail "the transfer was cut short"
  if [ "$PUPDECK_MODE" = tar ]; then
    command -v tar >/dev/null || fail "a folder needs tar, which this node lacks"
    { mkdir -p "$1" && tar -xpof "$work/.part" -C "$1"; } || fail "cannot unpack into $1"
  else
    { chmod "$PUPDECK_MODE" "$work/.part" && mv "$work/.part" "$1"; } || fail "cannot write $1"
  fi
}
remote_path() {
  case $PUPDECK_PATH in
    /*) path=$PUPDECK_PATH ;;
    \~ | \~/*) path=$HOME${PUPDECK_PATH#?} ;;
    *) path=./$PUPDECK_PATH ;;
  esac
}
