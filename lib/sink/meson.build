sources += files(
  'accounting.c', 'backlog.c', 'buffer.c', 'callback.c', 'dispatch.c', 'file.c', 'file_write.c',
  'peer.c', 'resume.c', 'rotation.c', 'split.c', 'stream.c', 'syslog.c', 'syslog_header.c',
  'table.c',
)
