suite_sources += files('cut.c', 'encoder.c', 'json.c', 'rig.c', 'schema.c', 'text.c')
