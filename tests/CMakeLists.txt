pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET cmocka)

# unit/test_NAME.c is one cmocka program; the other files there are shared by all of them.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM unit_support ${unit_tests})

add_library(unit_support INTERFACE)
target_link_libraries(unit_support INTERFACE cmd PkgConfig::cmocka)
if(unit_support)
	add_library(unit_fixtures STATIC EXCLUDE_FROM_ALL ${unit_support})
	target_link_libraries(unit_fixtures PUBLIC cmd PkgConfig::cmocka)
	target_link_libraries(unit_support INTERFACE unit_fixtures)
endif()

# The readers of arm64 code are portable. In a test named *_arm64 they replace the host's.
file(GLOB_RECURSE arm64_sources CONFIGURE_DEPENDS
	../base/*_arm64.c ../clr/*_arm64.c ../usdt/*_arm64.c ../user/*_arm64.c)
add_library(arm64_readers OBJECT EXCLUDE_FROM_ALL ${arm64_sources})
target_compile_definitions(arm64_readers PUBLIC ARCH_ARM64)
function(add_test_program name source)
	add_executable(${name} EXCLUDE_FROM_ALL ${source})
	add_dependencies(test_programs ${name})
	if(name MATCHES _arm64$)
		target_link_libraries(${name} PRIVATE arm64_readers)
	endif()
endfunction()

add_custom_target(test_programs)
foreach(source ${unit_tests})
	get_filename_component(name ${source} NAME_WE)
	add_test_program(${name} ${source})
	target_link_libraries(${name} PRIVATE unit_support)
	add_test(NAME ${name} COMMAND ${name})
endforeach()

# drivers/NAME.c is a small program through which an end-to-end test reaches one layer.
file(GLOB drivers CONFIGURE_DEPENDS drivers/*.c)
foreach(source ${drivers})
	get_filename_component(name ${source} NAME_WE)
	add_test_program(${name} ${source})
	target_link_libraries(${name} PRIVATE cmd)
endforeach()

# fuzz/fuzz_NAME.c is a libFuzzer target. As a test, it runs briefly from its own seeds.
if(CLRBPF_FUZZ)
	file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
	add_library(fuzz_support OBJECT EXCLUDE_FROM_ALL fuzz/fuzz.c)
	foreach(source ${fuzzers})
		get_filename_component(name ${source} NAME_WE)
		add_test_program(${name} ${source})
		target_link_libraries(${name} PRIVATE fuzz_support unit_support -fsanitize=fuzzer)
		file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
		add_test(NAME ${name} COMMAND ${name} -seed=1 -runs=50000 -max_total_time=4 -timeout=30
			-close_fd_mask=3 corpus/${name})
	endforeach()
endif()
