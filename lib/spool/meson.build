sources += files('check.c', 'directory.c', 'file.c', 'reader.c')
