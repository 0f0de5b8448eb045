- id: cltools-check
  name: cltools check
  description: Check every variant of the OpenCL kernels that depend on the changed files.
  entry: cltools hook
  language: python
  # Any file can be a header, and so can a link or a submodule.
  types: []
  # Files follow `args` with no `--` between, so one named `--help` would be taken for that flag.
  exclude: '^-[^.]*$'
  # A commit that only deletes a header passes no file.
  always_run: true
  # One process sees all the changes, and shares out the work itself.
  require_serial: true
  # The count of what could not be checked matters most when the hook passes.
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
