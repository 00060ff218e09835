sources += files('drain.c', 'flush.c', 'flusher.c', 'pass.c', 'schedule.c', 'wake.c')
