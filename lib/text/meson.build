sources += files(
  'calendar.c', 'columns.c', 'convert.c', 'digits.c', 'escape.c', 'format.c', 'format_libc.c',
  'plan.c', 'real.c', 'render.c', 'scan.c', 'spec.c', 'time.c',
)
