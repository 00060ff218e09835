suite_sources += files('encoder.c', 'json.c', 'rig.c', 'schema.c', 'text.c')
