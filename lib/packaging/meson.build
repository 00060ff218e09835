# The files through which build systems, and man, find the library.

import('pkgconfig').generate(crosslog,
  description: 'Buffered logging that keeps its last lines when the process dies',
  libraries_private: stay_loaded,
)

import('pkgconfig').generate(crosslog_syslog,
  description: 'A replacement for syslog(3) that logs through crosslog',
)

# Filled in here because meson's own CMake module needs CMake.
foreach name : ['crosslog-config.cmake', 'crosslog-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'version': meson.project_version(),
      'major': meson.project_version().split('.')[0],
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'static_links': ';'.join(['-pthread', stay_loaded] + optional_links),
    },
    install_dir: get_option('libdir') / 'cmake/crosslog',
  )
endforeach

manual = find_program('manual.py')
header = files('../../include/crosslog.h')
mandir = get_option('mandir')

custom_target('man3',
  input: header,
  output: run_command(manual, 'names', header, check: true).stdout().split(),
  command: [manual, 'man3', '@INPUT@', '@OUTDIR@'],
  install: true,
  install_dir: mandir / 'man3',
)

# A tool's page is made from its --help, so a cross build has one only if it can run the tool.
if meson.can_run_host_binaries()
  foreach tool : [crosslog_bench, crosslog_recover]
    help = custom_target(output: tool.name() + '.help', command: [tool, '--help'], capture: true)
    custom_target(
      input: [header, help],
      output: tool.name() + '.1',
      command: [manual, 'man1', '@INPUT@'],
      capture: true,
      install: true,
      install_dir: mandir / 'man1',
    )
  endforeach
endif
