# @summary Give each target its facts (pupdeck's stand-in for puppetlabs-facts)
plan facts(TargetSpec $targets) {
  $results = run_task('facts', $targets, '_catch_errors' => true)
  $results.ok_set.each |$result| { add_facts($result.target, $result.value) }
  return $results
}
