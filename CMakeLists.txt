# For add_subdirectory() and FetchContent, which get the library as crosslog::crosslog. The rest of
# the project, and installing it, are meson's.
cmake_minimum_required(VERSION 3.16)

file(STRINGS include/crosslog.h version_line REGEX "^#define CROSSLOG_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(crosslog VERSION ${version} LANGUAGES C ASM)

option(CROSSLOG_LIBUV "Let io=uring write through libuv" OFF)
option(CROSSLOG_ZSTD "Offer compress=zstd, through libzstd" OFF)
option(CROSSLOG_ZLIB "Offer compress=gzip, through zlib" OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} lib/*.c lib/*.S)
list(FILTER sources EXCLUDE REGEX "^lib/(syslog|tools)/")
add_library(crosslog ${sources})
add_library(crosslog::crosslog ALIAS crosslog)

set_target_properties(crosslog PROPERTIES
  C_STANDARD 11
  C_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD OFF
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(crosslog PUBLIC include)
target_include_directories(crosslog BEFORE PRIVATE lib)
target_compile_definitions(crosslog PRIVATE _GNU_SOURCE)
target_link_libraries(crosslog PRIVATE pthread)

# lib/meson.build gives the reasons for these. With no build type, CMake would not optimize.
target_compile_options(crosslog PRIVATE -fno-plt -fdata-sections $<$<CONFIG:>:-O2>)
if(BUILD_SHARED_LIBS)
  target_link_options(crosslog PRIVATE -Wl,-z,nodelete -Wl,-z,now -Wl,-Bsymbolic-functions
    -Wl,--version-script=${PROJECT_SOURCE_DIR}/lib/crosslog.map)
else()
  target_link_options(crosslog INTERFACE -Wl,-z,nodelete)
endif()

function(crosslog_use feature module)
  if(CROSSLOG_${feature})
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(CROSSLOG_${module} REQUIRED IMPORTED_TARGET GLOBAL ${module})
    target_compile_definitions(crosslog PRIVATE XL_HAVE_${feature})
    target_link_libraries(crosslog PRIVATE PkgConfig::CROSSLOG_${module})
  endif()
endfunction()

crosslog_use(LIBUV libuv)
crosslog_use(ZSTD libzstd)
crosslog_use(ZLIB zlib)
