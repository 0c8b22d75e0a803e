# pupdeck plan run rolling_reboot.yaml -r cache --batch 2
description: Reboot each batch, and wait until it is back and healthy before the next

parameters:
  targets:
    type: TargetSpec
  reboot_command:
    type: String[1]
    default: shutdown -r now
  health_check:
    type: String[1]
    default: systemctl is-system-running
    description: Repeated after the reboot until it succeeds
  timeout:
    type: Integer[1]
    default: 900
    description: Seconds that each node may take

steps:
  - task: pupdeck::wait
    targets: $targets
    run_as: root
    parameters:
      start: $reboot_command
      reboot: true
      command: $health_check
      timeout: $timeout
