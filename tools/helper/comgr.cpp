#include "tools/helper/comgr.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "src/system/elf_reader.hpp"

namespace ck_jit::helper {
namespace {

using Handle = ComgrApi::Handle;

constexpr std::string_view kTriple = "amdgcn-amd-amdhsa--";

std::string isa_of(const std::string& target) { return std::string(kTriple) + target; }

/// Destroys a handle, unless the call that should have filled it failed.
struct Owned {
  explicit Owned(int (*destroy_function)(Handle)) : destroy(destroy_function) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle.word != 0) destroy(handle);
  }

  int (*destroy)(Handle);
  Handle handle;
};

void expect(int status) {
  if (status != ComgrApi::kSuccess) {
    throw Error(Status::compile_failed, "comgr failed with error " + std::to_string(status));
  }
}

struct Function {
  std::string name, code;
};

/// By address.
std::map<std::uint64_t, Function> functions_in(const std::string& code) {
  const runtime::ElfReader elf([&](char* to, std::size_t bytes, std::uint64_t offset) {
    return offset < code.size() ? code.copy(to, bytes, offset) : 0;
  });
  std::map<std::uint64_t, Function> functions;
  for (const Elf64_Shdr& table : elf.sections()) {
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    for (const Elf64_Sym& symbol : elf.records_in<Elf64_Sym>(table)) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const Elf64_Shdr& text = elf.sections().at(symbol.st_shndx);
      functions[symbol.st_value] = {
          elf.name(table, symbol.st_name),
          elf.bytes(text.sh_offset + symbol.st_value - text.sh_addr, symbol.st_size)};
    }
  }
  return functions;
}

std::string hexadecimal(std::uint64_t address) {
  std::array<char, 20> text{};
  std::snprintf(text.data(), text.size(), "%06llx", static_cast<unsigned long long>(address));
  return text.data();
}

/// What comgr's disassembler calls back into. Addresses count from the function's start.
struct Listing {
  const Function* function = nullptr;
  std::string text;

  static std::uint64_t read(std::uint64_t from, char* to, std::uint64_t size, void* self) {
    const std::string& code = static_cast<Listing*>(self)->function->code;
    return from < code.size() ? code.copy(to, size, from) : 0;
  }
  static void print_instruction(const char* instruction, void* self) {
    static_cast<Listing*>(self)->text += instruction + std::strspn(instruction, " \t");
  }
  static void print_address(std::uint64_t address, void* self) {
    static_cast<Listing*>(self)->text += "  ; to " + hexadecimal(address);
  }
};

}  // namespace

Comgr::Comgr(const std::string& path) : library_({path}, Status::no_compiler) {
#define CK_JIT_REQUIRE(name) library_.require("amd_comgr_" #name, api_.name);
  CK_JIT_COMGR_FUNCTIONS(CK_JIT_REQUIRE)
#undef CK_JIT_REQUIRE
  std::size_t minor = 0;
  api_.get_version(&major_, &minor);
  if (major_ != 2 && major_ != 3) {
    throw Error(Status::no_compiler, path + " is comgr " + std::to_string(major_) +
                                         ", but this release of ck_jit knows only 2 and 3");
  }
}

void Comgr::check(const std::string& target) const {
  Owned action(api_.destroy_action_info);
  expect(api_.create_action_info(&action.handle));
  const auto knows = [&](const std::string& id) {
    return api_.action_info_set_isa_name(action.handle, isa_of(id).c_str()) == ComgrApi::kSuccess;
  };
  if (knows(target)) return;

  const std::string processor = target.substr(0, target.find(':'));
  if (knows(processor)) {
    throw Error(Status::unknown_target, processor + " does not have the features in " + target +
                                            ". Ask for plain " + processor);
  }
  std::string known;
  std::size_t count = 0;
  api_.get_isa_count(&count);
  for (std::size_t index = 0; index < count; ++index) {
    const char* name = nullptr;
    if (api_.get_isa_name(index, &name) == ComgrApi::kSuccess)
      known += std::string(" ") + (name + kTriple.size());
  }
  throw Error(Status::unknown_target,
              "the compiler " + library_.path() + " does not know the target " + target +
                  ". Check the name, or set ROCM_PATH to a newer ROCm. This one knows" + known);
}

KernelResources Comgr::resources(const std::string& code) const {
  Owned data(api_.release_data), root(api_.destroy_metadata), list(api_.destroy_metadata);
  expect(api_.create_data(ComgrApi::kExecutable, &data.handle));
  expect(api_.set_data(data.handle, code.size(), code.data()));
  expect(api_.get_data_metadata(data.handle, &root.handle));
  expect(api_.metadata_lookup(root.handle, "amdhsa.kernels", &list.handle));
  std::size_t count = 0;
  expect(api_.get_metadata_list_size(list.handle, &count));

  KernelResources kernels;
  for (std::size_t index = 0; index < count; ++index) {
    Owned kernel(api_.destroy_metadata);
    expect(api_.index_list_metadata(list.handle, index, &kernel.handle));
    const auto text = [&](const char* key) {
      Owned node(api_.destroy_metadata);
      if (api_.metadata_lookup(kernel.handle, key, &node.handle) != ComgrApi::kSuccess)
        return std::string();
      std::size_t size = 0;  // counts the null character
      expect(api_.get_metadata_string(node.handle, &size, nullptr));
      std::string value(size, '\0');
      expect(api_.get_metadata_string(node.handle, &size, value.data()));
      return value.substr(0, size - 1);
    };
    const auto number = [&](const char* key) {
      return static_cast<int>(std::strtol(text(key).c_str(), nullptr, 10));
    };
    kernels[text(".name")] = {number(".vgpr_count"),
                              number(".agpr_count"),
                              number(".sgpr_count"),
                              number(".group_segment_fixed_size"),
                              number(".private_segment_fixed_size"),
                              number(".vgpr_spill_count")};
  }
  return kernels;
}

std::string Comgr::disassemble(const std::string& target, const std::string& code) const {
  Owned info(api_.destroy_disassembly_info);
  expect(api_.create_disassembly_info(isa_of(target).c_str(), Listing::read,
                                      Listing::print_instruction, Listing::print_address,
                                      &info.handle));
  Listing listing;
  for (const auto& [address, function] : functions_in(code)) {
    listing.function = &function;
    listing.text += function.name + ":\n";
    for (std::uint64_t at = 0, size = 0; at < function.code.size(); at += size) {
      listing.text += "  " + hexadecimal(at) + "  ";
      if (api_.disassemble_instruction(info.handle, at, &listing, &size) != ComgrApi::kSuccess) {
        listing.text += "(not an instruction)";
        size = 4;
      }
      listing.text += '\n';
    }
  }
  return listing.text;
}

std::string Comgr::assembly_of(const std::string& target, const std::string& bitcode,
                               const Strings& flags) const {
  return run({actions().bitcode_to_assembly, ComgrApi::kBitcode, ComgrApi::kSource, "kernel.bc"},
             target, bitcode, flags);
}

std::string Comgr::assemble(const std::string& target, const std::string& assembly,
                            const Strings& flags) const {
  const std::string object =
      run({actions().assemble, ComgrApi::kSource, ComgrApi::kRelocatable, "kernel.s"}, target,
          assembly, flags);
  return run({actions().link, ComgrApi::kRelocatable, ComgrApi::kExecutable, "kernel.o"}, target,
             object, {});
}

std::string Comgr::run(const Step& step, const std::string& target, const std::string& input,
                       const Strings& flags) const {
  Owned data(api_.release_data), action(api_.destroy_action_info);
  Owned inputs(api_.destroy_data_set), outputs(api_.destroy_data_set);
  expect(api_.create_data(step.input_kind, &data.handle));
  expect(api_.set_data(data.handle, input.size(), input.data()));
  expect(api_.set_data_name(data.handle, step.input_name));
  expect(api_.create_data_set(&inputs.handle));
  expect(api_.create_data_set(&outputs.handle));
  expect(api_.data_set_add(inputs.handle, data.handle));
  expect(api_.create_action_info(&action.handle));
  expect(api_.action_info_set_isa_name(action.handle, isa_of(target).c_str()));
  expect(api_.action_info_set_option_list(action.handle, c_strings(flags).data(), flags.size()));
  expect(api_.action_info_set_logging(action.handle, true));

  const int status = api_.do_action(step.action, action.handle, inputs.handle, outputs.handle);
  const auto output = [&](int kind) {
    Owned result(api_.release_data);
    expect(api_.action_data_get_data(outputs.handle, kind, 0, &result.handle));
    std::size_t size = 0;
    expect(api_.get_data(result.handle, &size, nullptr));
    std::string bytes(size, '\0');
    expect(api_.get_data(result.handle, &size, bytes.data()));
    return bytes;
  };
  if (status != ComgrApi::kSuccess) fail_with_log("comgr", output(ComgrApi::kLog));
  return output(step.output_kind);
}

}  // namespace ck_jit::helper
