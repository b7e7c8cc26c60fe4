ck_jit_add_tests(runtime_tests test_rig mock_hip)

# A program that uses the shared library as an application would.
add_executable(guest guest/guest.cpp)
target_link_libraries(guest PRIVATE ck_jit mock_hip Threads::Threads)
target_compile_options(guest PRIVATE -O0)

add_dependencies(runtime_tests guest)
target_compile_definitions(runtime_tests PRIVATE
  CK_JIT_GUEST="$<TARGET_FILE:guest>" CK_JIT_LIBRARY="$<TARGET_FILE:ck_jit>" CK_JIT_LIBDIR="${CMAKE_INSTALL_LIBDIR}")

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
