sources += files('defaults.c', 'handler.c', 'report.c', 'signal_pipe.c')
