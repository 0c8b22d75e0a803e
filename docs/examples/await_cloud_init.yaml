# pupdeck plan run await_cloud_init.yaml -t 192.0.2.10,192.0.2.11 --accept-new-host-keys
description: Wait until new machines accept SSH and cloud-init has finished, then show how it went

parameters:
  targets:
    type: TargetSpec
  timeout:
    type: Integer[1]
    default: 1200
    description: Seconds that each machine may take

steps:
  - task: pupdeck::wait
    targets: $targets
    parameters:
      command: test -e /var/lib/cloud/instance/boot-finished
      timeout: $timeout

  - command: cloud-init status --long
    targets: $targets
    run_as: root
