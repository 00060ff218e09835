project('crosslog', 'c',
  version: '2.0.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')

add_project_arguments('-D_GNU_SOURCE', cc.get_supported_arguments(
  '-Wpedantic', '-Wconversion', '-Wshadow', '-Wformat=2', '-Wundef', '-Wvla', '-Wcast-qual',
  '-Wwrite-strings', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wdouble-promotion',
), language: 'c')

threads = dependency('threads')
libuv = dependency('libuv', required: get_option('libuv'))
zstd = dependency('libzstd', version: '>= 1.4.0', method: 'pkg-config', required: get_option('zstd'))
zlib = dependency('zlib', method: 'pkg-config', required: get_option('zlib'))

subdir('lib')

if not meson.is_subproject()
  subdir('bench')
  subdir('lib/packaging')
  if get_option('examples') or get_option('tests')
    subdir('examples')
  endif
  if get_option('tests')
    subdir('tests')
  endif
endif
