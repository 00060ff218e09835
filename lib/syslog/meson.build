# Its run path finds libcrosslog beside it, so that LD_PRELOAD needs nothing else.
crosslog_syslog = shared_library('crosslog-syslog', 'replacement.c',
  include_directories: public_headers,
  link_with: crosslog.get_shared_lib(),
  link_args: [stay_loaded, '-Wl,-z,now'],
  install_rpath: '$ORIGIN',
  version: meson.project_version(),
  install: true,
)
