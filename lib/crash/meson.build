sources += files('handler.c', 'report.c', 'signal_pipe.c')
