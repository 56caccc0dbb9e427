version: "2"
run:
  build-tags: [e2e]
  timeout: 10m
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # A log line that cannot be written has nowhere to be reported.
      exclude-functions: ["(github.com/go-kit/log.Logger).Log"]
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    presets: [std-error-handling]
    rules:
      # These tests make replies for the code under test, which closes them.
      - {path: remediator/internal/engine/.*_test\.go, linters: [bodyclose]}
      # The functions in this test's table all have one type, whatever each returns.
      - {path: remediator/internal/engine/skip_test\.go, linters: [unparam], text: '\$\d+ - result'}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
