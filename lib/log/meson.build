sources += files(
  'budget.c', 'deliver.c', 'emergency.c', 'environment.c', 'exit.c', 'flusher.c', 'fork.c',
  'guards.c', 'open.c', 'quiet.c', 'recovery.c', 'submit.c',
)
