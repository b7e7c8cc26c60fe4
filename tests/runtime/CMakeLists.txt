ck_jit_add_tests(runtime_tests test_rig mock_hip)

# Programs that use the shared library as an application would.
add_executable(guest guest/guest.cpp)
target_link_libraries(guest PRIVATE ck_jit mock_hip Threads::Threads)
target_compile_options(guest PRIVATE -O0)
add_executable(c_guest guest/c_guest.c)
target_link_libraries(c_guest PRIVATE ck_jit)
set_target_properties(c_guest PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_guest PRIVATE -pedantic-errors)

add_dependencies(runtime_tests guest c_guest)
target_compile_definitions(runtime_tests PRIVATE
  CK_JIT_GUEST="$<TARGET_FILE:guest>" CK_JIT_C_GUEST="$<TARGET_FILE:c_guest>"
  CK_JIT_LIBRARY="$<TARGET_FILE:ck_jit>")

# Only the folders of these headers, as a conda prefix holds other releases of our dependencies.
foreach(header hip/hip_runtime_api.h amd_comgr/amd_comgr.h)
  cmake_path(GET header PARENT_PATH folder)
  find_path(CK_JIT_${folder}_HEADERS ${header}
    HINTS ENV ROCM_PATH ${CK_JIT_DEFAULT_ROCM} /opt/rocm PATH_SUFFIXES include)
  if(CK_JIT_${folder}_HEADERS)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/vendor)
    file(CREATE_LINK ${CK_JIT_${folder}_HEADERS}/${folder} ${CMAKE_CURRENT_BINARY_DIR}/vendor/${folder} SYMBOLIC)
  endif()
endforeach()
target_include_directories(runtime_tests SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/vendor)
