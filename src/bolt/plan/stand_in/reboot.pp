# @summary Reboot, and wait until each target is back (pupdeck's stand-in for puppetlabs-reboot)
# @param disconnect_wait Not needed: a node is back once its boot id has changed.
plan reboot(
  TargetSpec $targets,
  Optional[String] $message = undef,
  Integer[1] $reboot_delay = 1,
  Integer[0] $disconnect_wait = 10,
  Integer[0] $reconnect_timeout = 180,
  Integer[0] $retry_interval = 1,
  Boolean $fail_plan_on_errors = true,
) {
  $notice = "${message}".regsubst("'", '', 'G')
  return run_task('pupdeck::wait', $targets, {
    'start'         => "sleep ${reboot_delay} && shutdown -r now '${notice}'",
    'reboot'        => true,
    'timeout'       => $reboot_delay + $disconnect_wait + $reconnect_timeout,
    'interval'      => max($retry_interval, 1),
    '_catch_errors' => !$fail_plan_on_errors,
  })
}
