sources += files(
  'changes.c', 'complaints.c', 'dependencies.c', 'keys.c', 'names.c', 'pairs.c', 'quantity.c',
  'settings.c', 'shorthand.c', 'words.c',
)
