add_executable(linear_layer linear_layer.cpp)
target_link_libraries(linear_layer PRIVATE ck_jit::ck_jit ${CMAKE_DL_LIBS})
