add_library(ck_jit_cache INTERFACE)
