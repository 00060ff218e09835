sources += files(
  'backtrace.c', 'defaults.c', 'handler.c', 'image.c', 'module_file.c', 'report.c', 'signal_pipe.c',
  'symbols.c',
)
