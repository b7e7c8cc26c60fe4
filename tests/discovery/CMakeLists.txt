# Apart from the runtime's tests, in whose process a HIP is always loaded.
ck_jit_add_tests(discovery_tests test_rig ${CMAKE_DL_LIBS})

# A library that looks for its dependencies in another prefix, as Spack's do.
file(CONFIGURE OUTPUT empty.c CONTENT "int nothing;\n")
add_library(stand_in MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
set_target_properties(stand_in PROPERTIES BUILD_RPATH "/nowhere;$ORIGIN/../../comgr/lib"
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(discovery_tests stand_in)
target_compile_definitions(discovery_tests PRIVATE CK_JIT_STAND_IN="$<TARGET_FILE:stand_in>")
