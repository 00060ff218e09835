sources += files('check.c', 'directory.c', 'journal.c', 'reader.c', 'spool.c')
