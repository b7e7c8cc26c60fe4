// The few declarations of amd_comgr.h that we need. Versions 2 and 3 differ only in Actions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ck_jit::helper {

struct ComgrApi {
  /// Data, metadata nodes and the rest are all one word in a struct.
  struct Handle {
    std::uint64_t word = 0;
  };
  static constexpr int kSuccess = 0;
  static constexpr int kSource = 1, kLog = 5, kBitcode = 6, kRelocatable = 7, kExecutable = 8;

  struct Actions {
    int bitcode_to_assembly, assemble, link;
  };
  static constexpr Actions kActions2 = {7, 10, 9}, kActions3 = {5, 8, 7};

  using ReadMemory = std::uint64_t (*)(std::uint64_t, char*, std::uint64_t, void*);
  using PrintInstruction = void (*)(const char*, void*);
  using PrintAddress = void (*)(std::uint64_t, void*);

  void (*get_version)(std::size_t*, std::size_t*);
  int (*create_action_info)(Handle*);
  int (*action_info_set_isa_name)(Handle, const char*);
  int (*action_info_set_option_list)(Handle, const char**, std::size_t);
  int (*action_info_set_logging)(Handle, bool);
  int (*do_action)(int, Handle, Handle, Handle);
  int (*destroy_action_info)(Handle);
  int (*get_isa_count)(std::size_t*);
  int (*get_isa_name)(std::size_t, const char**);
  int (*create_data)(int, Handle*);
  int (*set_data)(Handle, std::size_t, const char*);
  int (*set_data_name)(Handle, const char*);
  int (*get_data)(Handle, std::size_t*, char*);
  int (*release_data)(Handle);
  int (*create_data_set)(Handle*);
  int (*data_set_add)(Handle, Handle);
  int (*action_data_get_data)(Handle, int, std::size_t, Handle*);
  int (*destroy_data_set)(Handle);
  int (*get_data_metadata)(Handle, Handle*);
  int (*metadata_lookup)(Handle, const char*, Handle*);
  int (*get_metadata_list_size)(Handle, std::size_t*);
  int (*index_list_metadata)(Handle, std::size_t, Handle*);
  int (*get_metadata_string)(Handle, std::size_t*, char*);
  int (*destroy_metadata)(Handle);
  int (*create_disassembly_info)(const char*, ReadMemory, PrintInstruction, PrintAddress, Handle*);
  int (*disassemble_instruction)(Handle, std::uint64_t, void*, std::uint64_t*);
  int (*destroy_disassembly_info)(Handle);
};

/// Applies X to the name of every function.
// clang-format off
#define CK_JIT_COMGR_FUNCTIONS(X)                                                                \
  X(get_version) X(create_action_info) X(action_info_set_isa_name) X(destroy_action_info)        \
  X(action_info_set_option_list) X(action_info_set_logging) X(do_action) X(set_data_name)        \
  X(get_data) X(create_data_set) X(data_set_add) X(action_data_get_data) X(destroy_data_set)     \
  X(get_isa_count) X(get_isa_name) X(create_data) X(set_data) X(release_data)                    \
  X(get_data_metadata) X(metadata_lookup) X(get_metadata_list_size) X(index_list_metadata)       \
  X(get_metadata_string) X(destroy_metadata) X(create_disassembly_info)                          \
  X(disassemble_instruction) X(destroy_disassembly_info)
// clang-format on

}  // namespace ck_jit::helper
