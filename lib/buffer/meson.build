sources += files(
  'capture.c', 'clock.c', 'fields.c', 'loggers.c', 'merge.c', 'message.c', 'registry.c',
  'shared_lane.c', 'sites.c', 'slots.c', 'store.c', 'thread.c', 'writer.c',
)
