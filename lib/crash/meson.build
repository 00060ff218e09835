sources += files('guard.c', 'handler.c', 'report.c', 'signal_pipe.c')
