# shellcheck shell=sh disable=SC2086
# Signals a command's processes: for each signal named on stdin, it answers "$2:N", where N were alive.
# They are the session of process $1, and any session that a descendant started, as Puppet does for each exec.
LC_ALL=C; export LC_ALL
processes() {
  if [ -r /proc/self/stat ]; then
    # A process chooses its own name, so the id comes from the path and the rest from after the last parenthesis.
    grep -s '' /proc/[0-9]*/stat | sed -n 's|^/proc/\([0-9]*\)/.*) \(.\) \([0-9]*\) [0-9]* \([0-9]*\) .*|\1 \3 \4 \2|p'
  else
    ps -A -o pid= -o ppid= -o pgid= -o stat=
  fi
}
members() {
  processes | awk -v first="$first" -v known="$sessions" '
    { parent[$1] = $2; session[$1] = $3; state[$1] = $4 }
    END {
      if (NR == 0) exit 1
      if (first in session) ours[session[first]] = 1
      for (n = split(known, list); n > 0; n--) ours[list[n]] = 1
      do {
        grew = 0
        for (p in session) if (!(session[p] in ours) && (parent[p] in session) && (session[parent[p]] in ours))
          grew = ours[session[p]] = 1
      } while (grew)
      for (p in session) if ((session[p] in ours) && state[p] !~ /^Z/) { alive = alive " " p; left[session[p]] = 1 }
      for (s in left) still = still " " s
      print still ":" alive
    }'
}
first=$1 word=$2 sessions=
while read -r signal && found=$(members); do
  first='' sessions=${found%:*}
  set -- ${found#*:}
  [ $# = 0 ] || kill -"$signal" "$@" 2>/dev/null
  echo "$word:$#"
done
