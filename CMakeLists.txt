cmake_minimum_required(VERSION 3.20)
project(clrbpf VERSION 0.1.0 LANGUAGES C
	DESCRIPTION "System-wide eBPF tracer for .NET")

option(CLRBPF_SANITIZE "Build with AddressSanitizer and UBSan (links dynamically)" OFF)
option(CLRBPF_FUZZ "Also build the fuzz targets (needs clang; implies CLRBPF_SANITIZE)" OFF)
option(CLRBPF_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Architecture.cmake)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers
	-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# tools/check-binary verifies these.
add_compile_options(-fPIE -fstack-protector-strong -fstack-clash-protection ${branch_protection}
	-frecord-gcc-switches)
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack)
include_directories(${PROJECT_SOURCE_DIR})
if(CLRBPF_WERROR)
	add_compile_options(-Werror)
endif()
if(CLRBPF_FUZZ)
	set(CLRBPF_SANITIZE ON)
	add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(CLRBPF_SANITIZE)
	add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
	add_link_options(-fsanitize=address,undefined)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
	# It needs optimization, and hides calls from the sanitizers.
	add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()

include(cmake/Layers.cmake)
include(cmake/Embed.cmake)

clrbpf_dependency(libbpf)
if(libbpf_VERSION VERSION_LESS 1.1)
	message(FATAL_ERROR "libbpf ${libbpf_VERSION} is too old: 1.1 is needed. Delete the build "
		"folder and run tools/demo, which builds one.")
endif()
clrbpf_dependency(libelf)
if(libelf_VERSION VERSION_EQUAL 0.192)
	add_library(libelf_missing STATIC cmake/libelf_missing.c)
	target_link_libraries(dep::libelf INTERFACE libelf_missing)
endif()
clrbpf_dependency(capstone)
clrbpf_dependency(zlib)
clrbpf_dependency(jansson)
clrbpf_dependency(sqlite3)
clrbpf_dependency(ncursesw)
clrbpf_dependency(libevent)

include(cmake/Bpf.cmake)

# Each layer, and all that it may use. docs/architecture.md gives the reasons.
clrbpf_layer(base         USES dep::libelf m)
clrbpf_layer(usdt         USES base dep::capstone)
clrbpf_layer(eventpipe    USES base)
clrbpf_layer(clr          USES base dep::capstone dep::jansson dep::zlib)
clrbpf_layer(perfmap      USES clr)
clrbpf_layer(user/model   USES base)
clrbpf_layer(user/proc    USES clr model dep::jansson)
clrbpf_layer(user/lines   USES clr model)
clrbpf_layer(user/stack   USES lines usdt perfmap proc model dep::capstone stdc++)
clrbpf_layer(user/heap    USES clr proc model)
clrbpf_layer(user/routing USES base)
clrbpf_layer(user/capture USES skeletons routing heap eventpipe usdt proc stack model dep::libbpf pthread)
clrbpf_layer(user/store   USES lines model dep::sqlite3 dep::jansson dep::zlib)
clrbpf_layer(user/analyze USES model dep::jansson)
clrbpf_layer(user/export  USES analyze eventpipe dep::zlib)
clrbpf_layer(user/tui     USES analyze dep::ncursesw)
clrbpf_layer(user/serve   USES analyze export store dep::libevent)
clrbpf_layer(user/cmd     USES capture store analyze export tui serve)

clrbpf_embed(export user/export/web user/export/assets.c)

add_executable(clrbpf user/main.c)
target_compile_definitions(base PRIVATE CLRBPF_VERSION="${PROJECT_VERSION}")
target_link_libraries(clrbpf PRIVATE cmd)
if(NOT CLRBPF_SANITIZE)
	target_link_options(clrbpf PRIVATE -static-pie)
endif()

include(CTest)
if(BUILD_TESTING)
	add_subdirectory(tests)
endif()

include(cmake/Manual.cmake)
include(cmake/Package.cmake)
