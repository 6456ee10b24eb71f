:backends: [yaml]
:hierarchy: [common]
