sources += files(
  'descriptor.c', 'fd.c', 'host.c', 'lock.c', 'memory.c', 'path.c', 'process.c', 'signals.c',
  'socket.c', 'stack.c', 'sys.c', 'time.c', 'unwind.c', 'uring.c', 'uring_probe.c',
)
