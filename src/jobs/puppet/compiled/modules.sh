# shellcheck shell=sh disable=SC2154
# Receives the modules' plugins and files, with any catalog.
unpack_modules() {
  receive "$work/parcel"
  mkdir -p "$work/parcel/modules" "$work/environments/$PUPDECK_ENVIRONMENT" || fail "cannot write to $work"
  # Puppet would put these folders ahead of the modulepath.
  unset PUPPETLIB
}
