cmake_minimum_required(VERSION 3.13)
project(consumer C)

find_package(crosslog 3 QUIET)
if(crosslog_FOUND)
  message(FATAL_ERROR "crosslog ${crosslog_VERSION} claims to be version 3")
endif()
find_package(crosslog 1.0 REQUIRED)

add_executable(shared app.c)
target_link_libraries(shared PRIVATE crosslog::crosslog)

add_executable(static app.c)
target_link_libraries(static PRIVATE crosslog::static)
