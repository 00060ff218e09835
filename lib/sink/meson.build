sources += files(
  'accounting.c', 'buffer.c', 'callback.c', 'dispatch.c', 'file.c', 'file_write.c', 'peer.c',
  'resume.c', 'rotation.c', 'syslog.c', 'table.c',
)
