suite_sources += files('accepted.c', 'errors.c', 'layers.c', 'manual.c', 'shorthand.c')
