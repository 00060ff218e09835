sources += files(
  'deliver.c', 'direct.c', 'emergency.c', 'exit.c', 'fork.c', 'journal.c', 'lifetime.c', 'match.c',
  'park.c', 'recovery.c', 'register.c', 'replay.c', 'spool.c', 'submit.c',
)
