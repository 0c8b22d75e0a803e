# shellcheck shell=sh disable=SC2154
if has systemctl && [ -d /run/systemd/system ]; then
  [ "$PT_action" = status ] || must systemctl "$PT_action" "$PT_name"
  state=$(systemctl show --property MainPID,LoadState,ActiveState "$PT_name" | tr '\n' ,)
  answer status "${state%,}" enabled "$(systemctl is-enabled "$PT_name" 2>/dev/null)"
fi

[ -x "/etc/init.d/$PT_name" ] || fail "systemd is not running, and there is no /etc/init.d/$PT_name"
control() { if has service; then service "$PT_name" "$1"; else "/etc/init.d/$PT_name" "$1"; fi; }
case $PT_action in
  status) ;;
  enable | disable)
    if [ "$PT_action" = enable ]; then switch=on verb=add; else switch=off verb=del; fi
    if has update-rc.d; then must update-rc.d "$PT_name" "$PT_action"
    elif has chkconfig; then must chkconfig "$PT_name" "$switch"
    else must rc-update "$verb" "$PT_name"
    fi ;;
  *)
    # A daemon that keeps its output open would hold a pipe for ever.
    log=$(mktemp) || fail "cannot make a temporary file"
    trap 'rm -f "$log"' EXIT
    control "$PT_action" >"$log" 2>&1 </dev/null || fail "$PT_name did not $PT_action: $(tail -n 8 "$log")" ;;
esac
if control status >/dev/null 2>&1; then answer status running; else answer status stopped; fi
