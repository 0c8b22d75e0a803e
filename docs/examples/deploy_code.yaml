# pupdeck plan run deploy_code.yaml version=2.15.0 -r web --canary 1 --batch 25%
description: Install a version of the Puppet code package, apply it, and confirm each node's report

parameters:
  targets:
    type: TargetSpec
  version:
    type: Pattern[/\A[0-9][0-9A-Za-z.+~:-]*\z/]
    description: The package's version
  package:
    type: Pattern[/\A[a-z0-9][a-z0-9.+-]*\z/]
    default: puppet-code
  manifest:
    type: String[1]
    default: /etc/puppet/code/manifests/site.pp

steps:
  # yum does not go down to an older version unless it is told to.
  - command: >
      if command -v apt-get >/dev/null;
      then apt-get update -qq && apt-get install -qy --allow-downgrades "$PACKAGE=$VERSION";
      else yum clean -q expire-cache && yum install -qy "$PACKAGE-$VERSION" &&
      { rpm -q "$PACKAGE-$VERSION" || yum downgrade -qy "$PACKAGE-$VERSION"; };
      fi
    targets: $targets
    run_as: root
    env_vars:
      DEBIAN_FRONTEND: noninteractive
      PACKAGE: $package
      VERSION: $version

  - task: pupdeck::puppet_run
    targets: $targets
    parameters:
      manifest: $manifest
      require_report: true

  - message: "${package} ${version} is applied, and PuppetDB has the report"
