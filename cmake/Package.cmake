# cmake --install, and cpack for a .deb and a tarball.
include(GNUInstallDirs)

target_link_options(clrbpf PRIVATE -Wl,-Map=${manual}/clrbpf.map)
add_custom_command(OUTPUT ${manual}/NOTICES.md
	COMMAND ${PROJECT_SOURCE_DIR}/packaging/notices clrbpf.map ${CMAKE_FIND_ROOT_PATH} > NOTICES.md
	WORKING_DIRECTORY ${manual}
	DEPENDS clrbpf packaging/notices packaging/NOTICES.md)
add_custom_target(notices ALL DEPENDS ${manual}/NOTICES.md)
if(BUILD_TESTING)
	add_dependencies(test_programs notices)
endif()

install(TARGETS clrbpf)
install(FILES packaging/systemd/clrbpf.service DESTINATION lib/systemd/system)
install(FILES ${manual}/clrbpf.8.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES ${manual}/clrbpf.bash RENAME clrbpf
	DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in vendor-completions below /usr, and every zsh in site-functions elsewhere.
install(CODE "
	set(folder site-functions)
	if(CMAKE_INSTALL_PREFIX MATCHES \"/usr$\" AND EXISTS /etc/debian_version)
		set(folder vendor-completions)
	endif()
	file(INSTALL \"${manual}/_clrbpf\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/zsh/\${folder}\")")
install(FILES LICENSE RENAME copyright TYPE DOC)
install(FILES ${manual}/NOTICES.md TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY packaging/ DESTINATION ${CMAKE_INSTALL_DATADIR}/clrbpf
	FILES_MATCHING PATTERN *.json PATTERN *.yml PATTERN *.yaml
	PATTERN debian EXCLUDE PATTERN docker EXCLUDE PATTERN systemd EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME clrbpf-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The clrbpf authors" CACHE STRING "Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
	"Shows the garbage collections, compiles, exceptions, locks and CPU profiles of
every .NET process on a host, with no agent, restart or environment variable.")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${debian_architecture})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS sqlite3)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
	${PROJECT_SOURCE_DIR}/packaging/debian/postinst ${PROJECT_SOURCE_DIR}/packaging/debian/prerm)
include(CPack)
