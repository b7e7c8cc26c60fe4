# libck_jit_blas.so, which `ck-jit run` preloads. It opens libck_jit only when a call needs it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ck_jit_blas SHARED ${sources} ${PROJECT_SOURCE_DIR}/src/system/shared_library.cpp)
add_dependencies(ck_jit_blas ck_jit)
target_include_directories(ck_jit_blas PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ck_jit_blas PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(ck_jit_blas PRIVATE CK_JIT_SONAME="$<TARGET_SONAME_FILE_NAME:ck_jit>")
target_link_options(ck_jit_blas PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(ck_jit_blas PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# A preloaded C++ runtime would displace a newer one that the program brings.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ CK_JIT_HAS_STATIC_LIBSTDCXX)
if(CK_JIT_HAS_STATIC_LIBSTDCXX)
  target_link_options(ck_jit_blas PRIVATE -static-libstdc++ -static-libgcc)
endif()
