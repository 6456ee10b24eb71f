# Every node runs this manifest. Edit it while the cluster runs, and watch the files change.

$output = "${facts['cluster_dir']}/${trusted['certname']}.txt"

# Exported by web nodes; its body runs on the nodes that collect it.
define pool_member (Integer $port, String $origin) {
  concat_fragment { $title:
    target  => $output,
    content => "${title} 127.0.0.1:${port} ${origin}\n",
  }
}

node /^web(\d+)/ {
  @@pool_member { $trusted['certname']:
    port   => 8000 + Integer($1),
    origin => $environment,
  }
}

# The load balancer takes its own environment only. The exporters need no tag for that.
node /^lb/ {
  concat_file { $output: }
  Pool_member <<| tag == "env_${environment}" |>>
}

# A query with no environment test sees them all.
node /^monitor/ {
  concat_file { $output: }
  Pool_member <<| |>>
}
