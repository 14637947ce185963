# cmake -DGENERATOR=clrbpf-manual -DPAGE=docs/json.md [-DCHECK=ON] -P Reference.cmake
#
# Rewrites what follows the marker in the page, or checks that doing so would change nothing.
set(remedy "cmake --build build --target reference")
set(marker "<!-- The rest is generated from user/model by: ${remedy} -->\n")

execute_process(COMMAND ${GENERATOR} events OUTPUT_VARIABLE reference COMMAND_ERROR_IS_FATAL ANY)
file(READ ${PAGE} old)
string(FIND "${old}" "${marker}" marker_at)
string(SUBSTRING "${old}" 0 ${marker_at} introduction)
set(new "${introduction}${marker}${reference}")

if(NOT CHECK)
	file(WRITE ${PAGE} "${new}")
elseif(NOT "${new}" STREQUAL "${old}")
	message(FATAL_ERROR "${PAGE} does not match the event schemas. Run: ${remedy}")
endif()
