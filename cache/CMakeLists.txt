pkg_check_modules(ck_jit_sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(ck_jit_zstd REQUIRED IMPORTED_TARGET libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ck_jit_cache STATIC ${sources})
target_link_libraries(ck_jit_cache
  PUBLIC ck_jit_base PRIVATE PkgConfig::ck_jit_sqlite PkgConfig::ck_jit_zstd PkgConfig::ck_jit_xxhash)
