# Configure with --toolchain atmega328p.cmake or --toolchain stm32f030.cmake.
cmake_minimum_required(VERSION 3.21)
project(kettle C)

execute_process(COMMAND esterel --cmake-dir OUTPUT_VARIABLE Esterel_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(Esterel REQUIRED)

add_executable(kettle.elf main.c ${BOARD}.c)
target_compile_options(kettle.elf PRIVATE -Wall -Wextra)
esterel_sources(kettle.elf SOURCES kettle.strl OPTIONS --cpu ${CMAKE_SYSTEM_PROCESSOR} --integer-bits 16)
