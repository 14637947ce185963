# The man page, the completions and the event reference, from the program's own tables.
file(GLOB manual_sources CONFIGURE_DEPENDS tools/manual/*.c)
add_executable(clrbpf-manual EXCLUDE_FROM_ALL ${manual_sources})
target_link_libraries(clrbpf-manual PRIVATE cmd)
if(CMAKE_CROSSCOMPILING)
	target_link_options(clrbpf-manual PRIVATE -static) # it runs under an emulator
endif()

set(manual ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${manual})
add_custom_command(OUTPUT ${manual}/clrbpf.8.gz ${manual}/clrbpf.bash ${manual}/_clrbpf
	COMMAND clrbpf-manual man > clrbpf.8
	COMMAND gzip -9 --no-name --force --keep clrbpf.8
	COMMAND clrbpf-manual bash > clrbpf.bash
	COMMAND clrbpf-manual zsh > _clrbpf
	WORKING_DIRECTORY ${manual}
	DEPENDS clrbpf-manual)
add_custom_target(documents ALL DEPENDS ${manual}/clrbpf.8.gz)

set(reference_command ${CMAKE_COMMAND} -DGENERATOR=$<TARGET_FILE:clrbpf-manual>
	-DPAGE=${PROJECT_SOURCE_DIR}/docs/json.md)
set(reference_script ${CMAKE_CURRENT_LIST_DIR}/Reference.cmake)
add_custom_target(reference COMMAND ${reference_command} -P ${reference_script})
if(BUILD_TESTING)
	add_dependencies(test_programs documents)
	add_test(NAME reference_is_current
		COMMAND ${reference_command} -DCHECK=ON -P ${reference_script})
endif()
