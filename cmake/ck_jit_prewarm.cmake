# ck_jit_prewarm(<name> LISTS <file>... [GPU_TARGETS <target>...] [OUTPUT <file>] [OPTIONS <flag>...])
#
# Adds the target <name> to the default build. It compiles every kernel that the lists need into
# OUTPUT, by default <name>.db in the current binary folder. docs/install.md describes it.
function(ck_jit_prewarm name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT" "LISTS;GPU_TARGETS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_LISTS)
    message(FATAL_ERROR "usage: ck_jit_prewarm(<name> LISTS <file>... [GPU_TARGETS <target>...] "
      "[OUTPUT <file>] [OPTIONS <flag>...])")
  endif()
  if(NOT TARGET ck_jit::ck-jit-warm)
    message(FATAL_ERROR "ck_jit_prewarm needs ck_jit's tools. Install them, or set "
      "CK_JIT_BUILD_TOOLS to ON before add_subdirectory.")
  endif()

  set(targets "")
  foreach(variable arg_GPU_TARGETS GPU_TARGETS AMDGPU_TARGETS CMAKE_HIP_ARCHITECTURES)
    if(NOT targets)
      set(targets ${${variable}})
    endif()
  endforeach()
  if(NOT targets)
    message(FATAL_ERROR "ck_jit_prewarm(${name}) has no GPU to compile for. Set GPU_TARGETS, "
      "as in -DGPU_TARGETS=gfx942, or to native for the one in this machine.")
  endif()
  string(REPLACE ";" "," targets "${targets}")

  set(lists "")
  foreach(list IN LISTS arg_LISTS)
    get_filename_component(list "${list}" ABSOLUTE)
    if(IS_DIRECTORY "${list}")
      string(APPEND list /config.json)
    endif()
    list(APPEND lists "${list}")
  endforeach()

  if(NOT arg_OUTPUT)
    set(arg_OUTPUT ${name}.db)
  endif()
  get_filename_component(output "${arg_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  get_filename_component(folder "${output}" DIRECTORY)

  set(with_rocm "")
  if(ROCM_PATH)
    set(with_rocm "${CMAKE_COMMAND}" -E env "ROCM_PATH=${ROCM_PATH}")
  endif()

  # A build that fails or is interrupted goes on from the draft, and leaves no partial output.
  set(draft "${CMAKE_CURRENT_BINARY_DIR}/${name}.draft")
  add_custom_command(OUTPUT "${output}"
    COMMAND ${with_rocm} $<TARGET_FILE:ck_jit::ck-jit-warm>
            --arch "${targets}" --cache "${draft}" ${arg_OPTIONS} ${lists}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E remove "${output}"  # or the export would keep its kernels
    COMMAND ck_jit::ck-jit cache export "${draft}" --output "${output}"
    COMMAND "${CMAKE_COMMAND}" -E remove "${draft}"
    DEPENDS ${lists} $<TARGET_FILE:ck_jit::ck-jit-warm>
    COMMENT "Pre-warming ${name} for ${targets}"
    USES_TERMINAL VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${output}")
endfunction()
