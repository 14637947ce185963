# Compiles bpf/*.bpf.c, links them into one object so that they share maps, and makes its skeleton.
find_program(CLANG NAMES clang REQUIRED)
# Ubuntu's bpftool on the PATH is a wrapper that fails unless it has a build for the running kernel.
file(GLOB ubuntu_bpftools /usr/lib/linux-tools/*)
find_program(BPFTOOL NAMES bpftool HINTS ${ubuntu_bpftools} PATHS /usr/sbin REQUIRED)

set(bpf_out ${PROJECT_BINARY_DIR}/bpf)
file(MAKE_DIRECTORY ${bpf_out})
file(GLOB bpf_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bpf/*.bpf.c)
file(GLOB bpf_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bpf/*.h)
set(bpf_flags -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter
	$<$<BOOL:${CLRBPF_WERROR}>:-Werror> ${bpf_architecture}
	-ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -I${PROJECT_SOURCE_DIR}
	${libbpf_CFLAGS} -idirafter ${CMAKE_FIND_ROOT_PATH}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})

add_library(skeletons INTERFACE)
if(NOT bpf_sources)
	return()
endif()

foreach(source ${bpf_sources})
	get_filename_component(name ${source} NAME_WE)
	add_custom_command(OUTPUT ${bpf_out}/${name}.bpf.o
		COMMAND ${CLANG} ${bpf_flags} -c ${source} -o ${bpf_out}/${name}.bpf.o
		DEPENDS ${source} ${bpf_headers} COMMAND_EXPAND_LISTS VERBATIM)
	list(APPEND bpf_objects ${bpf_out}/${name}.bpf.o)
endforeach()

add_custom_command(OUTPUT ${bpf_out}/clrbpf.skel.h
	COMMAND ${BPFTOOL} gen object ${bpf_out}/clrbpf.o ${bpf_objects}
	COMMAND ${BPFTOOL} gen skeleton ${bpf_out}/clrbpf.o name clrbpf_bpf > ${bpf_out}/clrbpf.skel.h
	# clang-tidy cannot see that libbpf frees what the skeleton allocates.
	COMMAND sed -i -e "1i // NOLINTBEGIN" -e "$a // NOLINTEND" ${bpf_out}/clrbpf.skel.h
	DEPENDS ${bpf_objects} VERBATIM)
add_custom_target(skeleton_header DEPENDS ${bpf_out}/clrbpf.skel.h)
add_dependencies(skeletons skeleton_header)
target_include_directories(skeletons SYSTEM INTERFACE ${bpf_out})
