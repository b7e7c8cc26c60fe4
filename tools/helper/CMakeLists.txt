option(CK_JIT_STATIC_HELPER_RUNTIME
  "Link the helper's C++ runtime statically, so that it can load a ROCm that needs a newer one" ON)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ck-jit-helper ${sources} ${PROJECT_SOURCE_DIR}/src/system/shared_library.cpp)
target_include_directories(ck-jit-helper PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ck-jit-helper PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# It loads no C++ runtime, be it through fmt or a sanitizer, so that a ROCm can bring its own.
target_compile_options(ck-jit-helper PRIVATE -fno-sanitize=all)
target_link_options(ck-jit-helper PRIVATE -fno-sanitize=all LINKER:--gc-sections)
if(CK_JIT_STATIC_HELPER_RUNTIME)
  target_link_options(ck-jit-helper PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(ck-jit-helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ck_jit)
