add_executable(write-kernel-sources write_sources.cpp)
target_link_libraries(write-kernel-sources PRIVATE ck_jit_runtime)
