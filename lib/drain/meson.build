sources += files(
  'batch.c', 'drain.c', 'flush.c', 'flusher.c', 'pass.c', 'replay.c', 'schedule.c', 'wake.c',
)
