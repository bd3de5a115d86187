# `cmake --install`, and a Debian package from `cpack`, which needs dpkg-dev and file.
include(GNUInstallDirs)

install(TARGETS drover)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES docker/monitoring/alerts.yaml docker/monitoring/dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/drover)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Drover project")
set(CPACK_PACKAGE_DESCRIPTION
    "Drover relays an unmodified client's commands to Redis. When a routed key is
missing, one caller in the whole fleet loads it from an HTTP or SQL source,
and the others wait for that load.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
include(CPack)
