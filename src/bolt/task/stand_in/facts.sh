# shellcheck shell=sh disable=SC1091
if has facter; then
  facter --puppet --json --show-legacy 2>/dev/null || exec facter --json --show-legacy
  exit
fi

ID=$(uname -s) VERSION_ID=$(uname -r) ID_LIKE='' VERSION_CODENAME=''
[ ! -r /etc/os-release ] || . /etc/os-release
[ "$ID" != debian ] || VERSION_ID=$(cat /etc/debian_version)
case $ID in
  rhel) name=RedHat ;;
  centos) name=CentOS ;;
  almalinux) name=AlmaLinux ;;
  ol) name=OracleLinux ;;
  amzn) name=Amazon ;;
  sles) name=SLES ;;
  *) name=$(echo "$ID" | awk '{ print toupper(substr($0, 1, 1)) substr($0, 2) }') ;;
esac
case " $ID $ID_LIKE " in
  *' debian '* | *' ubuntu '*) family=Debian ;;
  *' rhel '* | *' fedora '* | *' centos '*) family=RedHat ;;
  *suse* | *' sles '*) family=Suse ;;
  *) family=$name ;;
esac
# Facter takes the whole of Ubuntu's 24.04 for its major version.
if [ "$ID" = ubuntu ]; then major=$VERSION_ID; else major=${VERSION_ID%%.*}; fi
printf '{"os": {"name": %s, "family": %s, "release": {"full": %s, "major": %s}, "distro": {"codename": %s}}}\n' \
  "$(quoted "$name")" "$(quoted "$family")" "$(quoted "$VERSION_ID")" "$(quoted "$major")" "$(quoted "$VERSION_CODENAME")"
