# The drivers of other loggers link this too; see compare/run.
bench_harness = static_library('harness',
  'harness/base.c', 'harness/clock.c', 'harness/evict.c', 'harness/histogram.c', 'harness/input.c',
  'harness/load.c', 'harness/machine.c', 'harness/meter.c', 'harness/options.c', 'harness/pipe.c',
  'harness/probes.c', 'harness/report.c', 'harness/ring.c', 'harness/rows.c', 'harness/scratch.c',
  'harness/verify.c', 'harness/workload.c',
  'loggers/crosslog.c', 'loggers/floor.c', 'loggers/libc.c', 'loggers/paths.c',
  'loggers/stamp.c',
  c_args: libuv.found() ? ['-DHAVE_LIBUV'] : [],
  dependencies: [crosslog_dep, threads, libuv],
)

crosslog_bench = executable('crosslog-bench',
  'main.c', 'commands/contenders.c', 'commands/defaults.c', 'commands/features.c',
  'commands/footprint.c', 'commands/paths.c', 'commands/replay.c', 'commands/sweep.c',
  'commands/syscalls.c', 'commands/throughput.c',
  link_with: bench_harness,
  dependencies: crosslog_dep,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
  install: true,
)

executable('crosslog-compare', 'compare/main.c', 'compare/ratios.c', 'compare/tables.c',
  link_with: bench_harness,
  dependencies: crosslog_dep,
)

static_library('driver', 'compare/driver.c')
