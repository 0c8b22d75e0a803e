AllCops:
  # The oldest Ruby that Puppet 7 ships with.
  TargetRubyVersion: 2.7
  NewCops: disable
  SuggestExtensions: false
  Include: [src/**/*.rb]

# These count calls and branches, and the evaluator's methods are mostly tables of Puppet's cases.
Metrics:
  Enabled: false
