sources += files('drain.c', 'guard.c', 'handler.c', 'report.c', 'signal_pipe.c')
