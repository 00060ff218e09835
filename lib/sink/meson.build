sources += files(
  'accounting.c', 'archives.c', 'batch.c', 'buffer.c', 'callback.c', 'file.c', 'file_write.c',
  'peer.c', 'ring.c', 'rotation.c', 'route.c', 'syslog.c', 'table.c',
)
