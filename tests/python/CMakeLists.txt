if(NOT CK_JIT_BUILD_PYTHON)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

add_test(NAME Python.Module COMMAND ${Python_EXECUTABLE} -m pytest --quiet
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set(variables PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1
  PATH=${PROJECT_BINARY_DIR}/bin:$ENV{PATH} CK_JIT_TEST_MOCK_HIP=$<TARGET_FILE:mock_hip>
  CK_JIT_TEST_MOCK_ROCBLAS=$<TARGET_FILE:mock_rocblas> CK_JIT_TEST_BLAS=$<TARGET_FILE:ck_jit_blas>
  CK_JIT_TEST_ESTIMATES=$<TARGET_FILE:ck-jit-estimates>)
# The longest test starts first, or it runs alone at the end.
set_tests_properties(Python.Module PROPERTIES COST 1000 TIMEOUT 1200 ENVIRONMENT "${variables}")

add_test(NAME Python.Wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wheel.sh ${PROJECT_VERSION})
# ccache has the library's objects only for a compiler of the same name.
set(variables CXX=${CMAKE_CXX_COMPILER} CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
set_tests_properties(Python.Wheel PROPERTIES TIMEOUT 1200 ENVIRONMENT "${variables}")
