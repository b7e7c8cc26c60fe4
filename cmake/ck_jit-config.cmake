# find_package(ck_jit) gives the library ck_jit::ck_jit. The component `tools` adds the programs
# ck_jit::ck-jit and ck_jit::ck-jit-warm, which ck_jit_prewarm() needs.
include("${CMAKE_CURRENT_LIST_DIR}/ck_jit-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ck_jit-tools.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/ck_jit_prewarm.cmake")

set(ck_jit_tools_FOUND FALSE)
if(TARGET ck_jit::ck-jit-warm)
  set(ck_jit_tools_FOUND TRUE)
endif()

foreach(_ck_jit_component IN LISTS ck_jit_FIND_COMPONENTS)
  if(ck_jit_FIND_REQUIRED_${_ck_jit_component} AND NOT ck_jit_${_ck_jit_component}_FOUND)
    set(ck_jit_FOUND FALSE)
    set(ck_jit_NOT_FOUND_MESSAGE "This ck_jit has no component '${_ck_jit_component}'.")
  endif()
endforeach()
unset(_ck_jit_component)
