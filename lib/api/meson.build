sources += files('context.c', 'control.c', 'hexdump.c', 'limit.c', 'log.c', 'shapes.c')
