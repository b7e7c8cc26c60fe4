set(CK_JIT_DEFAULT_ROCM "" CACHE PATH "The ROCm to use when none is found at run time")

find_package(Boost CONFIG REQUIRED COMPONENTS context)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ck_jit_runtime STATIC ${sources})
target_link_libraries(ck_jit_runtime
  PUBLIC ck_jit_codegen ck_jit_cache
  PRIVATE Boost::context PkgConfig::ck_jit_xxhash ${CMAKE_DL_LIBS})
set_property(SOURCE api/context.cpp PROPERTY COMPILE_DEFINITIONS CK_JIT_VERSION="${PROJECT_VERSION}")
set_property(SOURCE system/rocm.cpp
  PROPERTY COMPILE_DEFINITIONS CK_JIT_DEFAULT_ROCM="${CK_JIT_DEFAULT_ROCM}")
set_property(SOURCE system/paths.cpp
  PROPERTY COMPILE_DEFINITIONS CK_JIT_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
# The parts of an installation find each other by relative paths, so that it can be moved.
foreach(from LIBDIR BINDIR)
  foreach(to LIBEXECDIR DATADIR)
    file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_${from}} ${CMAKE_INSTALL_FULL_${to}}/ck_jit)
    set_property(SOURCE system/own_files.cpp
      APPEND PROPERTY COMPILE_DEFINITIONS CK_JIT_${from}_TO_${to}="${path}")
  endforeach()
endforeach()
file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE system/own_files.cpp
  APPEND PROPERTY COMPILE_DEFINITIONS CK_JIT_BINDIR_TO_LIBDIR="${path}")

add_subdirectory(${PROJECT_SOURCE_DIR}/tools/helper ${PROJECT_BINARY_DIR}/tools/helper)
add_dependencies(ck_jit_runtime ck-jit-helper)

add_library(ck_jit SHARED $<TARGET_OBJECTS:ck_jit_runtime>)
add_library(ck_jit::ck_jit ALIAS ck_jit)
target_link_libraries(ck_jit PRIVATE ck_jit_runtime)
target_include_directories(ck_jit INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# CMake cannot judge a C++ feature for a parent project that has enabled only C.
if(PROJECT_IS_TOP_LEVEL OR parent_has_cxx)
  target_compile_features(ck_jit INTERFACE cxx_std_17)
endif()
# nodelete: background threads and fork handlers may outlive a dlclose.
target_link_options(ck_jit PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(ck_jit PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE CXX
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# conda-forge's HIP needs the newer C++ runtime beside it, and a process can hold only one. So the
# programs of this build tree start with that one.
if(CK_JIT_DEFAULT_ROCM AND EXISTS ${CK_JIT_DEFAULT_ROCM}/lib/libstdc++.so.6)
  set(rocm_runtime ${CMAKE_CURRENT_BINARY_DIR}/rocm_runtime)
  file(MAKE_DIRECTORY ${rocm_runtime})
  foreach(library libstdc++.so.6 libgcc_s.so.1)
    file(CREATE_LINK ${CK_JIT_DEFAULT_ROCM}/lib/${library} ${rocm_runtime}/${library} SYMBOLIC)
  endforeach()
  set(CMAKE_BUILD_RPATH ${CMAKE_BUILD_RPATH} ${rocm_runtime} PARENT_SCOPE)
endif()
