find_package(PkgConfig REQUIRED)

# Defines dep::NAME from pkg-config, with the flags that a static link needs.
function(clrbpf_dependency name)
	pkg_check_modules(${name} REQUIRED QUIET ${name})
	add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
	target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE_DIRS})
	target_link_libraries(dep::${name} INTERFACE ${${name}_STATIC_LDFLAGS})
endfunction()

# Makes a library, named after the folder's last part, of every C file below it but those of
# other architectures.
function(clrbpf_layer folder)
	cmake_parse_arguments(layer "" "" USES ${ARGN})
	get_filename_component(name ${folder} NAME)
	file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
	list(FILTER sources EXCLUDE REGEX "_${other_architectures}\\.c$")
	if(sources)
		add_library(${name} STATIC ${sources})
		target_link_libraries(${name} PUBLIC ${layer_USES})
	else()
		add_library(${name} INTERFACE)
		target_link_libraries(${name} INTERFACE ${layer_USES})
	endif()
endfunction()
