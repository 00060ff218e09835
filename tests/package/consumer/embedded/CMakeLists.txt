cmake_minimum_required(VERSION 3.16)
project(consumer C)

if(SOURCE)
  add_subdirectory(${SOURCE} crosslog)
else()
  include(FetchContent)
  FetchContent_Declare(crosslog GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(crosslog)
endif()

add_executable(app ../app.c)
target_link_libraries(app PRIVATE crosslog::crosslog)

# The static library that CMake builds shows its internal names.
if(NOT BUILD_SHARED_LIBS)
  target_compile_definitions(app PRIVATE xl_map=own_map)
endif()
