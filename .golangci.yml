version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard
  disable:
    - govet # make lint runs it on its own.
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - misspell
    - nilerr
    - unconvert
    - unparam
  settings:
    exhaustive:
      default-signifies-exhaustive: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
