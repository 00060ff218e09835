sources += files('context.c', 'control.c', 'log.c', 'shapes.c')
