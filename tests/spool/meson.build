executable('kills', 'kills.c', 'fixture.c', '../stress/trial.c',
  dependencies: [support_dep, crosslog_static_dep],
)

suite_sources += files(
  'batches.c', 'callbacks.c', 'damage.c', 'files.c', 'recovery.c', 'sample.c', 'fixture.c',
  'steps.c', 'tool.c', 'victims.c',
)
suite_programs += [crosslog_recover, spool_example]
