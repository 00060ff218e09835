sources += files(
  'altstack.c', 'backtrace.c', 'drain.c', 'guard.c', 'handler.c', 'report.c', 'signal_pipe.c',
)
