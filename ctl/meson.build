# What isoctl and its helpers share. Each command is a file of this library; only those that a program names are linked.
cli_library = static_library(
  'cli',
  [
    'bind-args.c',
    'bundle.c',
    'close.c',
    'command.c',
    'confirm.c',
    'doctor.c',
    'help.c',
    'list.c',
    'log.c',
    'metrics.c',
    'open.c',
    'output.c',
    'pin-add.c',
    'pin-check.c',
    'pin-list.c',
    'pin-parts.c',
    'pin-promote.c',
    'pin-rollback.c',
    'pin-stage.c',
    'policy-flags.c',
    'prune.c',
    'restart.c',
    'run-notes.c',
    'run.c',
    'status.c',
    'sync.c',
    'update.c',
  ],
  dependencies: core,
)
cli = declare_dependency(link_with: cli_library, include_directories: include_directories('.'), dependencies: core)

isoctl_sources = files('commands.c', 'main.c')
