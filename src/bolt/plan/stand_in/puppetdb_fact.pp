# @summary Give each target the facts that PuppetDB has for it (pupdeck's stand-in for Bolt's plan)
plan puppetdb_fact(TargetSpec $targets) {
  $stored = puppetdb_fact(get_targets($targets).map |$target| { $target.name })
  $stored.each |$name, $values| { add_facts(get_target($name), $values) }
  return $stored
}
