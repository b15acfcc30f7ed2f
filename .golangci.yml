version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, nolintlint, rowserrcheck, unconvert, unparam, usetesting, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
