# shellcheck shell=sh disable=SC2154
# Receives the modules' plugins and files, with any catalog.
unpack_modules() {
  receive "$work/environments/$PUPDECK_ENVIRONMENT"
  # Puppet would put these folders ahead of the modulepath.
  unset PUPPETLIB
}
