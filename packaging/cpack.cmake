# The source tarball and the Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_VENDOR "The ck_jit authors")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}" CACHE STRING "Who maintains the package")
set(CPACK_PACKAGE_DESCRIPTION
"ck_jit writes the kernel that a matrix product needs, compiles it for the GPU
that is there, and keeps it in a cache. This package holds the library, its
headers, and the programs ck-jit and ck-jit-warm.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_PACKAGE_NAME ck-jit)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# ROCm is opened at run time, and may come from AMD, Debian, conda or a wheel. clang is sim's.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libamdhip64-dev (>= 5.7) | hip-runtime-amd, clang")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME ck_jit-${PROJECT_VERSION})
foreach(folder SOURCE BINARY)
  string(REGEX REPLACE "([][+.*?()^$|])" "\\\\\\1" ${folder}_pattern ${PROJECT_${folder}_DIR})
endforeach()
set(CPACK_SOURCE_IGNORE_FILES
  "^${BINARY_pattern}(/|$)"
  "^${SOURCE_pattern}/(build[^/]*|dist|\\.deps|\\.git|\\.venv)(/|$)"
  "^${SOURCE_pattern}/[^/]*\\.(db|tar\\.gz|whl)$"
  "^${SOURCE_pattern}/(.*/)?(__pycache__|\\.[a-z]+_cache)(/|$)")

include(CPack)
