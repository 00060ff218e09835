suite_sources += files(
  'chain.c', 'checks.c', 'crash.c', 'emergency.c', 'lifetime.c', 'masks.c', 'pipe.c', 'programs.c',
  'report.c', 'fixture.c', 'sweep.c', 'takeover.c', 'traps.c', 'windows.c',
)

# These use the libraries as they are installed.
installed = {
  'shared': declare_dependency(
    link_with: crosslog.get_shared_lib(),
    include_directories: public_headers,
    dependencies: threads,
  ),
  'static': declare_dependency(
    link_with: crosslog.get_static_lib(),
    link_args: stay_loaded,
    include_directories: public_headers,
    dependencies: threads,
  ),
}

suite_programs += [
  executable('deaths', 'programs/deaths.c', 'fixture.c', dependencies: [crosslog_dep, support_dep]),
  executable('host', 'programs/host.c',
    link_args: '-no-pie',
    dependencies: [threads, cc.find_library('dl', required: false)],
  ),
]

# Only the suite runs these, and they need glibc.
if criterion.found()
  suite_programs += executable('closing', 'programs/closing.c', 'fixture.c',
    dependencies: [installed['static'], support_dep],
  )
  suite_programs += executable('footprint', 'programs/footprint.c',
    dependencies: [installed['shared'], support_dep],
  )
  suite_programs += executable('poisoned', 'programs/poisoned.c', 'fixture.c',
    dependencies: [installed['shared'], support_dep],
  )
  suite_programs += executable('stack', 'programs/stack.c', 'fixture.c',
    dependencies: [installed['shared'], support_dep],
  )
  foreach kind, library : installed
    suite_programs += shared_module('plugin-' + kind, 'programs/plugin.c',
      name_prefix: '',
      dependencies: library,
    )
    suite_programs += executable('lifespan-' + kind, 'programs/lifespan.c', dependencies: library)
    suite_programs += executable('exiting-' + kind, 'programs/exiting.c', 'fixture.c',
      dependencies: [library, support_dep],
    )
  endforeach
endif
