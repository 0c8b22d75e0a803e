# @summary Restart each failed service, on the nodes where it has failed
# @param targets The nodes to look at.
# @return For each service, the nodes where it restarted and those where it did not; and the nodes that could not be asked.
plan restart_failed(TargetSpec $targets) {
  $listed = run_command('systemctl --failed --plain --no-legend', $targets, '_catch_errors' => true)
  $words = $listed.ok_set.results.map |$result| { $result['stdout'].split(/\s+/) }
  # These names come from the nodes and go into a command, so only plain ones are taken.
  $services = $words.flatten.unique.filter |$word| { $word =~ /\A\w[\w@.-]*\.service\z/ }

  $outcomes = $services.sort.map |$service| {
    $failed = $listed.ok_set.filter_set |$result| { $service in $result['stdout'].split(/\s+/) }
    $restarts = run_command("systemctl restart ${service}", $failed.targets, '_run_as' => 'root', '_catch_errors' => true)
    out::message("${service}: restarted on ${restarts.ok_set.count} of ${restarts.count}")
    $outcome = { 'service' => $service, 'restarted' => $restarts.ok_set.names, 'still_failed' => $restarts.error_set.names }
    $outcome
  }

  return({ 'services' => $outcomes, 'not_asked' => $listed.error_set.names })
}
