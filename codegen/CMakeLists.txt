file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.hpp)
file(GLOB_RECURSE templates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/templates/*.hpp)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_templates.cpp)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_templates.cmake
  DEPENDS ${sources} ${headers} ${templates} ${PROJECT_SOURCE_DIR}/cmake/embed_templates.cmake
  COMMENT "Embedding the templates")

add_library(ck_jit_codegen STATIC ${sources} ${embedded})
target_link_libraries(ck_jit_codegen PUBLIC ck_jit_base PRIVATE PkgConfig::ck_jit_xxhash)
