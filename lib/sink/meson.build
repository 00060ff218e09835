sources += files(
  'accounting.c', 'backlog.c', 'buffer.c', 'callback.c', 'dispatch.c', 'file.c', 'file_write.c',
  'resume.c', 'rotation.c', 'split.c', 'stream.c', 'table.c',
)
subdir('collector')
