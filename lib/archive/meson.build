sources += files('codec.c', 'compress.c', 'list.c', 'names.c', 'prune.c', 'queue.c')
