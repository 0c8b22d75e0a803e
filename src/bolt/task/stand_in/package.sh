# shellcheck shell=sh disable=SC2154,SC2086
set -f
[ "${PT_version:-null}" != null ] || PT_version=
[ "${PT_manager_options:-null}" != null ] || PT_manager_options=

for manager in apt-get dnf yum zypper apk ''; do
  ! has "$manager" || break
done
[ "$manager" ] || fail "this node has none of apt-get, dnf, yum, zypper and apk"

# Prints nothing if the package is not installed.
installed_version() {
  case $manager in
    apt-get) dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$PT_name" | sed -n 's/^installed //p' ;;
    apk) apk info -e -v "$PT_name" | cut -c "$((${#PT_name} + 2))-" ;;
    *) rpm -q --queryformat 'is %{VERSION}-%{RELEASE}\n' "$PT_name" | sed -n 's/^is //p' ;;
  esac 2>/dev/null | tail -n 1
}

old_version=$(installed_version)
[ "$PT_action" != upgrade ] || [ "$old_version" ] || fail "$PT_name is not installed, so it cannot be upgraded"
wanted=$PT_name${PT_version:+=$PT_version}
export DEBIAN_FRONTEND=noninteractive
# Installing leaves an installed package as it is, unless a version is named.
[ "$PT_action" != install ] || [ -z "$old_version" ] || [ "$PT_version" ] || PT_action=status
case $manager:$PT_action in
  *:status) ;;
  apt-get:uninstall) must apt-get remove -qy $PT_manager_options "$PT_name" ;;
  apt-get:*) must apt-get install -qy -o Dpkg::Options::=--force-confold $PT_manager_options "$wanted" ;;
  apk:uninstall) must apk del $PT_manager_options "$PT_name" ;;
  apk:*) must apk add --upgrade $PT_manager_options "$wanted" ;;
  zypper:uninstall) must zypper --non-interactive remove $PT_manager_options "$PT_name" ;;
  zypper:*) must zypper --non-interactive install $PT_manager_options "$wanted" ;;
  *:uninstall) must "$manager" remove -y $PT_manager_options "$PT_name" ;;
  *) must "$manager" "$PT_action" -y $PT_manager_options "$PT_name${PT_version:+-$PT_version}" ;;
esac

version=$(installed_version)
[ "$PT_action" != upgrade ] || answer status installed old_version "$old_version" version "$version"
[ "$version" ] || answer status uninstalled version ''
answer status installed version "$version"
