sources += files(
  'complaints.c', 'keys.c', 'names.c', 'pairs.c', 'quantity.c', 'settings.c', 'shorthand.c',
  'words.c',
)
