sources += files(
  'deliver.c', 'emergency.c', 'exit.c', 'fork.c', 'open.c', 'phase.c', 'recovery.c', 'submit.c',
)
