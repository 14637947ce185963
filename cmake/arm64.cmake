# A toolchain file for Debian's cross compiler. tools/build-arm64 uses it, and passes the folder of
# the unpacked libraries as CMAKE_FIND_ROOT_PATH.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_FIND_ROOT_PATH)
# For the program that writes the manual.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)

set(libraries ${CMAKE_FIND_ROOT_PATH}/usr/lib/aarch64-linux-gnu)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_FIND_ROOT_PATH})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)
set(CMAKE_C_FLAGS_INIT "-isystem ${CMAKE_FIND_ROOT_PATH}/usr/include")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${libraries}")
