#include "tests/rig/mock_code_object.hpp"

#include <elf.h>

#include <cstring>
#include <string_view>

namespace mock_hip {
namespace {

template <class Record>
Record record_at(const void* image, std::uint64_t offset) {
  Record record;
  std::memcpy(&record, static_cast<const char*>(image) + offset, sizeof record);
  return record;
}

std::string_view metadata_of(const void* image) {
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  for (int i = 0; i < header.e_shnum; ++i) {
    const auto section = record_at<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
    if (section.sh_type == SHT_NOTE)
      return {static_cast<const char*>(image) + section.sh_offset, section.sh_size};
  }
  return {};
}

/// Takes a MessagePack integer, or a string's length, off the front.
std::uint32_t take_number(std::string_view& text) {
  const auto take_byte = [&] {
    const auto byte = static_cast<unsigned char>(text.at(0));
    text.remove_prefix(1);
    return byte;
  };
  const unsigned tag = take_byte();
  if (tag < 0xc0) return tag < 0x80 ? tag : tag & 0x1f;
  std::uint32_t value = take_byte();
  if (tag == 0xcd || tag == 0xda) value = value << 8 | take_byte();
  return value;
}

bool skip_past(std::string_view& text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at != std::string_view::npos) text.remove_prefix(at + key.size());
  return at != std::string_view::npos;
}

}  // namespace

std::uint32_t elf_flags(const void* image) { return record_at<Elf64_Ehdr>(image, 0).e_flags; }

bool runs_on(const void* image, std::uint32_t machine, bool xnack) {
  constexpr std::uint32_t kMachineMask = 0xff, kXnackMask = 0x300, kXnackOff = 0x200,
                          kXnackOn = 0x300;
  constexpr int kCodeObjectVersion5 = 3;
  if (std::memcmp(image, ELFMAG, SELFMAG) != 0) return false;
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  return header.e_machine == EM_AMDGPU && header.e_type == ET_DYN &&
         header.e_ident[EI_ABIVERSION] == kCodeObjectVersion5 &&
         (header.e_flags & kMachineMask) == machine &&
         (header.e_flags & kXnackMask) != (xnack ? kXnackOff : kXnackOn);
}

std::map<std::string, KernelLimits> kernels_in(const void* image) {
  // The keys of each kernel's map are in alphabetical order, and our one argument comes first.
  std::map<std::string, KernelLimits> kernels;
  for (std::string_view rest = metadata_of(image); skip_past(rest, "\xa5.args");) {
    KernelLimits limits;
    if (skip_past(rest, "\xa5.size")) limits.argument_bytes = take_number(rest);
    if (skip_past(rest, ".max_flat_workgroup_size")) limits.max_threads = take_number(rest);
    if (!skip_past(rest, "\xa5.name")) break;
    const std::uint32_t length = take_number(rest);
    kernels[std::string(rest.substr(0, length))] = limits;
  }
  return kernels;
}

}  // namespace mock_hip
