sources += files(
  'accounting.c', 'archives.c', 'buffer.c', 'callback.c', 'dispatch.c', 'file.c', 'file_write.c',
  'peer.c', 'resume.c', 'ring.c', 'rotation.c', 'syslog.c', 'table.c',
)
