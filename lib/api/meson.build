sources += files('context.c', 'control.c', 'inline.c', 'jump.S', 'limits.c', 'log.c', 'shapes.c')
