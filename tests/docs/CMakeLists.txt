# One test for each page of the manual. The Python page has its own, among Python's tests.
find_program(CK_JIT_TEST_PYTHON python3 REQUIRED)
find_path(CK_JIT_HIPBLAS_HEADERS hipblas/hipblas.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  add_test(NAME Docs.${name} COMMAND ${CK_JIT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run_page.py ${page}
    --build ${PROJECT_BINARY_DIR} --cc ${CMAKE_C_COMPILER} --cxx ${CMAKE_CXX_COMPILER}
    --mock-hip $<TARGET_FILE:mock_hip> --hipblas ${CK_JIT_HIPBLAS_HEADERS})
  set_tests_properties(Docs.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
