# shellcheck shell=sh disable=SC2086
# Signals a command's processes: for each signal named on stdin, it answers "$2:N", where N process groups were alive.
# They are the session of process $1, and any session that a descendant started, as Puppet does for each exec.
LC_ALL=C; export LC_ALL

# Each line is: id, parent, group, session, state.
processes() {
  if [ -r /proc/self/stat ]; then
    # A process chooses its own name, so the id comes from the path and the rest from after the last parenthesis.
    grep -s '' /proc/[0-9]*/stat | sed -n 's|^/proc/\([0-9]*\)/.*) \(.\) \([0-9]* [0-9]* [0-9]*\) .*|\1 \3 \2|p'
  else
    ps -A -o pid= -o ppid= -o pgid= -o pgid= -o stat=
  fi
}

# Prints "SESSIONS:GROUPS". Whole groups are signalled, and parents before children, or else a script would see its
# child die and start its next command.
members() {
  processes | awk -v first="$first" -v known="$sessions" '
    $5 !~ /^Z/ && $3 > 1 { parent[$1] = $2; group[$1] = $3; session[$1] = $4 }
    END {
      if (NR == 0) exit 1
      if (first in session) ours[session[first]] = 1
      for (n = split(known, list); n > 0; n--) ours[list[n]] = 1
      do {
        grew = 0
        for (p in session) {
          if (p in listed) continue
          below = parent[p] in listed
          on_top = (session[p] in ours) && !((parent[p] in session) && (session[parent[p]] in ours))
          if (!below && !on_top) continue
          grew = listed[p] = ours[session[p]] = 1
          if (!sessions_seen[session[p]]++) sessions = sessions " " session[p]
          if (!groups_seen[group[p]]++) groups = groups " -" group[p]
        }
      } while (grew)
      print sessions ":" groups
    }'
}

first=$1 word=$2 sessions=
while read -r signal && found=$(members); do
  first='' sessions=${found%:*}
  set -- ${found#*:}
  for group; do kill -"$signal" "$group" 2>/dev/null; done
  echo "$word:$#"
done
