# Changes something on a node's first run. Fails on staging cache nodes, and while a node's folder holds `broken`.
$folder = $facts['node_root']

file { "${folder}/motd":
  content => "${facts['role']} in ${facts['stage']}\n",
}

if find_file("${folder}/broken") or [$facts['role'], $facts['stage']] == ['cache', 'staging'] {
  exec { 'warm-cache':
    command => '/bin/false',
  }
}
