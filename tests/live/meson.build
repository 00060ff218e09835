suite_sources += files('added.c', 'config.c', 'reconfigure.c')
