sources += files(
  'counters.c', 'error.c', 'fd.c', 'hooks.c', 'host.c', 'lock.c', 'sys.c', 'time.c', 'uring.c',
  'uring_probe.c',
)
