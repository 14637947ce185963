# What depends on the architecture is in files named *_x86_64.* or *_arm64.*. Only those of the one
# that is built for are compiled, and ARCH_ARM64 picks among headers.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
	set(other_architectures x86_64)
	set(bpf_architecture -D__TARGET_ARCH_arm64 -DARCH_ARM64)
	set(debian_architecture arm64)
	set(branch_protection -mbranch-protection=standard)
	# As on x86-64, where the tests run.
	add_compile_options(-fsigned-char)
	add_compile_definitions(ARCH_ARM64)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
	set(other_architectures arm64)
	set(bpf_architecture -D__TARGET_ARCH_x86)
	set(debian_architecture amd64)
	set(branch_protection -fcf-protection)
else()
	message(FATAL_ERROR "clrbpf runs on x86-64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
