version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    # Imports point down the table of packages in docs/architecture.md. Each rule lists the
    # packages at or below one layer, and denies the layer above them.
    depguard:
      rules:
        below-workflow:
          files: ["**/pipelines/**", "**/transforms/**", "**/trainer/**", "${base-path}/*.go", "**/internal/**", "!**/internal/workflow/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/internal/workflow, desc: imports point down}
            - {pkg: github.com/spf13, desc: flags stay in cmd}
        below-pipelines:
          files: ["**/transforms/**", "**/trainer/**", "${base-path}/*.go", "**/internal/**", "!**/internal/workflow/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/pipelines, desc: imports point down}
        below-transforms:
          files: ["**/trainer/**", "${base-path}/*.go", "**/internal/**", "!**/internal/workflow/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/transforms, desc: imports point down}
            - {pkg: github.com/apache/beam, desc: only pipelines and transforms use Beam}
        below-api:
          files: ["**/trainer/**", "**/internal/**", "!**/internal/workflow/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast$, desc: imports point down}
        below-trainer:
          files: ["**/pipelines/**", "**/transforms/**", "**/internal/**", "!**/internal/workflow/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/trainer, desc: datasets and models are the only contract with the trainer}
        below-datasets:
          files: ["**/internal/{model,encoder,rules,corpus,segment}/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/internal/config, desc: imports point down}
            - {pkg: github.com/rolecast/rolecast/internal/dataset, desc: imports point down}
            - {pkg: github.com/rolecast/rolecast/internal/evaluation, desc: imports point down}
            - {pkg: github.com/rolecast/rolecast/internal/report, desc: imports point down}
            - {pkg: github.com/rolecast/rolecast/internal/workspace, desc: imports point down}
        below-model:
          files: ["**/internal/{encoder,rules,corpus,segment}/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/internal/model, desc: imports point down}
        below-encoder:
          files: ["**/internal/{rules,corpus,segment}/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/internal/encoder, desc: imports point down}
        below-rules:
          files: ["**/internal/{corpus,segment}/**", "!$test"]
          deny:
            - {pkg: github.com/rolecast/rolecast/internal/rules, desc: imports point down}
        plumbing:
          files: ["**/internal/{artifact,storage,safetensors,digest,fetch,progress}/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/rolecast/rolecast/internal/progress
            - github.com/rolecast/rolecast/internal/storage
          deny:
            - {pkg: github.com/rolecast/rolecast, desc: plumbing imports only plumbing}
        public-types:
          files: ["**/schemas/**", "**/srl/**", "!$test"]
          allow: [$gostd, github.com/rolecast/rolecast/srl]
    staticcheck:
      # Graph code reads like the equations when GoMLX's operators are unqualified.
      dot-import-whitelist: [github.com/gomlx/gomlx/core/graph]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [revive]
        text: dot-imports

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/rolecast/rolecast]
