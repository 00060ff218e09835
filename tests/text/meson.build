suite_sources += files(
  'escape.c', 'printf.c', 'reference.c', 'sample.c', 'scan.c', 'shortest.c', 'time.c',
)
suite_programs += executable('scan', '../portable/scan.c', dependencies: crosslog_testing_dep)
