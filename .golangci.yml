version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tautcm/taut]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The import rules of docs/architecture.md. Every folder may import the leaves in internal.
    depguard:
      rules:
        graph:
          files: ["${base-path}/graph/**"]
          list-mode: lax
          deny: &ours
            - {pkg: github.com/tautcm/taut/, desc: see the import rules in docs/architecture.md}
          allow: [github.com/tautcm/taut/graph$, github.com/tautcm/taut/internal/]
        leaves:
          files: ["${base-path}/internal/**"]
          list-mode: lax
          deny: *ours
          allow: [github.com/tautcm/taut/internal/]
        lang:
          files: ["${base-path}/lang/**"]
          list-mode: lax
          deny: *ours
          allow: [github.com/tautcm/taut/lang, github.com/tautcm/taut/graph$, github.com/tautcm/taut/internal/]
        watchers:
          files: ["${base-path}/watchers/**"]
          list-mode: lax
          deny: *ours
          allow: [github.com/tautcm/taut/watchers, github.com/tautcm/taut/internal/]
        providers:
          files: ["${base-path}/providers/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/tautcm/taut/providers
            - github.com/tautcm/taut/graph$
            - github.com/tautcm/taut/watchers$
            - github.com/tautcm/taut/providers/resource$
            - github.com/tautcm/taut/internal/
        resource:
          files: ["${base-path}/providers/resource/**"]
          list-mode: lax
          deny: *ours
          allow: [github.com/tautcm/taut/watchers$, github.com/tautcm/taut/graph$, github.com/tautcm/taut/internal/]
        engine:
          files: ["${base-path}/engine/*.go", "${base-path}/engine/internal/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/tautcm/taut/engine$
            - github.com/tautcm/taut/engine/internal/
            - github.com/tautcm/taut/providers/resource$
            - github.com/tautcm/taut/watchers$
            - github.com/tautcm/taut/graph$
            - github.com/tautcm/taut/internal/
        revision:
          files: ["${base-path}/engine/revision/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/tautcm/taut/engine/revision
            - github.com/tautcm/taut/lang$
            - github.com/tautcm/taut/graph$
            - github.com/tautcm/taut/internal/
        origin:
          files: ["${base-path}/engine/origin/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/tautcm/taut/engine/origin
            - github.com/tautcm/taut/engine/revision$
            - github.com/tautcm/taut/lang$
            - github.com/tautcm/taut/graph$
            - github.com/tautcm/taut/internal/
        plan:
          files: ["${base-path}/engine/plan/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/tautcm/taut/engine/plan
            - github.com/tautcm/taut/engine/origin$
            - github.com/tautcm/taut/engine/revision$
            - github.com/tautcm/taut/engine$
            - github.com/tautcm/taut/engine/internal/
            - github.com/tautcm/taut/providers$
            - github.com/tautcm/taut/providers/resource$
            - github.com/tautcm/taut/lang$
            - github.com/tautcm/taut/bus$
            - github.com/tautcm/taut/watchers$
            - github.com/tautcm/taut/graph$
            - github.com/tautcm/taut/internal/
        api:
          files: ["${base-path}/engine/api/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/tautcm/taut/engine/api
            - github.com/tautcm/taut/providers/resource$
            - github.com/tautcm/taut/graph$
            - github.com/tautcm/taut/internal/
        daemon:
          files: ["${base-path}/engine/daemon/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/tautcm/taut/cmd, desc: see the import rules in docs/architecture.md}
        daemon-parts:
          files: ["${base-path}/engine/daemon/internal/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/tautcm/taut/engine/daemon$, desc: no part may reach for the daemon}
        integration:
          files: ["${base-path}/integration/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/tautcm/taut/engine, desc: these tests drive the built binary}
            - {pkg: github.com/tautcm/taut/providers, desc: these tests drive the built binary}
        bus:
          files: ["${base-path}/bus/**"]
          list-mode: lax
          deny: *ours
          allow: [github.com/tautcm/taut/bus, github.com/tautcm/taut/graph$, github.com/tautcm/taut/internal/]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
