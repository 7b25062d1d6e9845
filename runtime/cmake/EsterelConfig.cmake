# Compiles Esterel as part of a CMake build. `esterel --cmake-dir` prints the folder to give as Esterel_DIR.
#
#   esterel_sources(<target> SOURCES <file>... [NAME <base>] [MAIN <module>] [OPTIONS <option>...])
#
# It generates <base>.c and <base>_interface.h, and adds them to the target. <base> is by default the stem of the first
# source, and your own <base>.h is found beside that source. OPTIONS go to `esterel compile`.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "esterel_sources needs CMake 3.20 or later")
endif()

find_program(ESTEREL_EXECUTABLE esterel REQUIRED NO_CMAKE_FIND_ROOT_PATH)

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

function(esterel_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;MAIN" "SOURCES;OPTIONS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: esterel_sources(<target> SOURCES <file>... [NAME <base>] [MAIN <module>] [OPTIONS ...])")
  endif()
  set(sources "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(APPEND sources "${source}")
  endforeach()
  list(GET sources 0 first)
  cmake_path(GET first PARENT_PATH source_folder)
  if(NOT DEFINED arg_NAME)
    cmake_path(GET first STEM LAST_ONLY arg_NAME)
  endif()
  if(DEFINED arg_MAIN)
    list(APPEND arg_OPTIONS --main "${arg_MAIN}")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/esterel/${target}")
  set(base "${folder}/${arg_NAME}")
  add_custom_command(
    OUTPUT "${base}.c"
    BYPRODUCTS "${base}_interface.h"
    COMMAND "${ESTEREL_EXECUTABLE}" compile ${sources} -o "${base}.c" --header --depfile "${base}.d" ${arg_OPTIONS}
    DEPENDS ${sources} "${ESTEREL_EXECUTABLE}"
    DEPFILE "${base}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling Esterel to ${arg_NAME}.c"
    VERBATIM)
  target_sources(${target} PRIVATE "${base}.c")
  target_include_directories(${target} PUBLIC "${folder}" "${source_folder}")
endfunction()

cmake_policy(POP)
