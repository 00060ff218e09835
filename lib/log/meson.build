sources += files(
  'budget.c', 'collect.c', 'deliver.c', 'emergency.c', 'environment.c', 'exit.c', 'flusher.c',
  'fork.c', 'open.c', 'protection.c', 'quiet.c', 'recovery.c', 'submit.c',
)
