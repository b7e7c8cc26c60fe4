# What the runtime's tests, the stress tool and the JIT's benchmarks share.
add_library(mock_hip SHARED mock_hip.cpp mock_code_object.cpp)
target_include_directories(mock_hip PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(mock_hip PROPERTIES
  OUTPUT_NAME amdhip64 SOVERSION 6 CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock_rocm/lib)

pkg_check_modules(ck_jit_sqlite REQUIRED IMPORTED_TARGET sqlite3)
add_library(test_rig STATIC rig.cpp)
target_link_libraries(test_rig PUBLIC ck_jit_runtime PkgConfig::ck_jit_sqlite)
target_compile_options(test_rig PRIVATE -O0)

add_library(mock_rocblas SHARED mock_rocblas.cpp)
set_target_properties(mock_rocblas PROPERTIES OUTPUT_NAME rocblas CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(mock_rocblas PRIVATE -O0)
