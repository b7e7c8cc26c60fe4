#include "codegen/common/target.hpp"

#include <algorithm>
#include <charconv>

#include "codegen/common/errors.hpp"
#include "codegen/common/quote.hpp"

namespace ck_jit::codegen {
namespace {

constexpr int kKiB = 1024;

enum Modes { kNoModes = 0, kXnack = 1, kSramecc = 2, kBothModes = kXnack | kSramecc };

struct Row {
  std::string_view processor;
  int modes;
  Hardware hardware;
};

// clang-format off
constexpr Row kAmdTargets[] = {
    //                       isa           wave  LDS        regs  CUs XCDs  GHz   GB/s
    {"gfx803",  kNoModes,   {Isa::gcn,      64,  64 * kKiB,  256,  64,  1,  1.0,   512}},  // MI8
    {"gfx900",  kXnack,     {Isa::gcn,      64,  64 * kKiB,  256,  64,  1,  1.5,   484}},  // MI25
    {"gfx906",  kBothModes, {Isa::gcn_dot,  64,  64 * kKiB,  256,  60,  1,  1.7,  1024}},  // MI50
    {"gfx908",  kBothModes, {Isa::cdna1,    64,  64 * kKiB,  512, 120,  1,  1.5,  1229}},  // MI100
    {"gfx90a",  kBothModes, {Isa::cdna2,    64,  64 * kKiB,  512, 104,  1,  1.7,  1638}},  // MI210
    {"gfx942",  kBothModes, {Isa::cdna3,    64,  64 * kKiB,  512, 304,  8,  2.1,  5300}},  // MI300X
    {"gfx950",  kBothModes, {Isa::cdna4,    64, 160 * kKiB,  512, 256,  8,  2.4,  8000}},  // MI355X
    {"gfx1010", kXnack,     {Isa::rdna1,    32,  64 * kKiB, 1024,  40,  1,  1.9,   448}},  // 5700 XT
    {"gfx1011", kXnack,     {Isa::rdna2,    32,  64 * kKiB, 1024,  36,  1,  1.6,   512}},  // V520
    {"gfx1012", kXnack,     {Isa::rdna2,    32,  64 * kKiB, 1024,  22,  1,  1.8,   224}},  // W5500
    {"gfx1030", kNoModes,   {Isa::rdna2,    32,  64 * kKiB, 1024,  80,  1,  2.2,   512}},  // 6900 XT
    {"gfx1031", kNoModes,   {Isa::rdna2,    32,  64 * kKiB, 1024,  40,  1,  2.5,   384}},  // 6700 XT
    {"gfx1032", kNoModes,   {Isa::rdna2,    32,  64 * kKiB, 1024,  32,  1,  2.5,   256}},  // 6600 XT
    {"gfx1033", kNoModes,   {Isa::rdna2,    32,  64 * kKiB, 1024,   8,  1,  1.6,    88}},  // Van Gogh
    {"gfx1034", kNoModes,   {Isa::rdna2,    32,  64 * kKiB, 1024,  16,  1,  2.8,   144}},  // 6500 XT
    {"gfx1035", kNoModes,   {Isa::rdna2,    32,  64 * kKiB, 1024,  12,  1,  2.2,   102}},  // 680M
    {"gfx1036", kNoModes,   {Isa::rdna2,    32,  64 * kKiB, 1024,   2,  1,  2.2,    83}},  // Raphael
    {"gfx1100", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1536,  96,  1,  2.5,   960}},  // 7900 XTX
    {"gfx1101", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1536,  60,  1,  2.4,   624}},  // 7800 XT
    {"gfx1102", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1024,  32,  1,  2.6,   288}},  // 7600
    {"gfx1103", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1024,  12,  1,  2.7,   102}},  // 780M
    {"gfx1150", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1024,  16,  1,  2.9,   120}},  // 890M
    {"gfx1151", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1536,  40,  1,  2.9,   256}},  // 8060S
    {"gfx1152", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1024,   8,  1,  3.0,   120}},  // 860M
    {"gfx1153", kNoModes,   {Isa::rdna3,    32,  64 * kKiB, 1024,   4,  1,  2.8,   120}},  // 840M
    {"gfx1200", kNoModes,   {Isa::rdna4,    32,  64 * kKiB, 1536,  32,  1,  3.1,   320}},  // 9060 XT
    {"gfx1201", kNoModes,   {Isa::rdna4,    32,  64 * kKiB, 1536,  64,  1,  2.9,   640}},  // 9070 XT
    {"gfx1250", kXnack,     {Isa::gfx125,   32, 320 * kKiB, 1024, 256,  8,  2.4, 19600}},  // MI455X
};

struct OtherCard {
  std::string_view processor;
  Card card;
};

// A target's other products and partitions.
constexpr OtherCard kOtherCards[] = {
    {"gfx803",  {36, 1}},                                                // RX 580
    {"gfx900",  {56, 1}}, {"gfx906",  {64, 1}}, {"gfx90a", {110, 1}},    // Vega 56, MI60, MI250X
    {"gfx942", {228, 6}}, {"gfx942",  {80, 4}}, {"gfx942",  {64, 4}},    // MI300A, MI308X
    {"gfx942", {152, 4}}, {"gfx942",  {76, 2}}, {"gfx942",  {38, 1}},    // partitions
    {"gfx942",  {20, 1}},
    {"gfx950", {128, 4}}, {"gfx950",  {64, 2}}, {"gfx950",  {32, 1}},    // partitions
    {"gfx1030", {72, 1}}, {"gfx1030", {60, 1}},                          // 6800 XT, 6800
    {"gfx1100", {84, 1}}, {"gfx1100", {80, 1}}, {"gfx1100", {70, 1}},    // 7900 XT, GRE, W7800
    {"gfx1101", {54, 1}}, {"gfx1101", {48, 1}}, {"gfx1151", {32, 1}},    // 7700 XT, W7700, 8050S
    {"gfx1201", {56, 1}}, {"gfx1201", {48, 1}},                          // 9070, GRE
    {"gfx1250", {128, 4}}, {"gfx1250", {64, 2}}, {"gfx1250", {32, 1}},   // partitions
};

// Portable kernels hold for either wave size, and assume the fewest registers of any AMD GPU.
constexpr Row kPortable = {"", kBothModes, {Isa::portable, 64, 64 * kKiB, 256, 64, 1, 1.5, 900}};

constexpr Hardware kHopper    = {Isa::hopper,     32, 227 * kKiB, 512, 132, 1, 1.75, 3000};  // H100
constexpr Hardware kAmpere    = {Isa::ampere,     32,  99 * kKiB, 512, 108, 1, 1.4,  1555};  // A100
constexpr Hardware kNvidiaFma = {Isa::nvidia_fma, 32,  64 * kKiB, 512,  40, 1, 1.5,   320};  // T4
// clang-format on

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

[[noreturn]] void unknown(std::string_view id, std::string_view why) {
  fail(Status::unknown_target, "unknown target {}: {}", in_quotes(id), why);
}

constexpr std::string_view kExamples =
    "name a GPU as in gfx942, gfx90a:xnack- or sm_90; `ck-jit info` shows the ones here";

// Three or four hexadecimal digits; of four, the first two are a generation from 10 to 19.
bool is_amd_name(std::string_view name) {
  return take_prefix(name, "gfx") && (name.size() == 3 || (name.size() == 4 && name[0] == '1')) &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Puts the modes in the one order that LLVM writes them in.
std::string parse_modes(std::string_view id, const Row& row, std::string_view suffix) {
  std::string sramecc, xnack;
  while (take_prefix(suffix, ":")) {
    const std::string_view mode = suffix.substr(0, suffix.find(':'));
    suffix.remove_prefix(mode.size());
    const bool is_xnack = mode == "xnack+" || mode == "xnack-";
    std::string& slot = is_xnack ? xnack : sramecc;
    if ((!is_xnack && mode != "sramecc+" && mode != "sramecc-") || !slot.empty()) {
      unknown(id, "the modes are :sramecc and :xnack, each once and followed by + or -");
    }
    if ((row.modes & (is_xnack ? kXnack : kSramecc)) == 0) {
      unknown(id, fmt::format("{} has no such mode; leave out :{}", row.processor, mode));
    }
    slot = fmt::format(":{}", mode);
  }
  return sramecc + xnack;
}

Hardware nvidia_hardware(std::string_view id, std::string_view digits) {
  int version = 0;
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), version);
  if (status != std::errc() || end != digits.data() + digits.size() || version < 50) {
    unknown(id, kExamples);
  }
  return version == 90 ? kHopper : version >= 80 ? kAmpere : kNvidiaFma;
}

}  // namespace

std::string Target::id() const { return (simulated ? "sim:" : "") + processor + features; }

Target Target::bare() const { return {processor, "", simulated, hardware}; }

std::vector<Card> Target::cards() const {
  std::vector<Card> cards = {leading_card()};
  for (const OtherCard& other : kOtherCards) {
    if (other.processor == processor) cards.push_back(other.card);
  }
  return cards;
}

Card Target::card_with(int compute_units) const {
  for (const OtherCard& other : kOtherCards) {
    if (other.card.compute_units == compute_units && other.processor == processor)
      return other.card;
  }
  const int per_chiplet = hardware.compute_units / hardware.chiplets;
  return {compute_units, std::min((compute_units - 1) / per_chiplet + 1, hardware.chiplets)};
}

Toolchain Target::toolchain() const {
  if (simulated) return Toolchain::host_clang;
  return is_nvidia() ? Toolchain::nvrtc : Toolchain::hiprtc;
}

Target parse_target(std::string_view id) {
  std::string_view rest = id;
  // compute_80 is NVRTC's name for PTX, which later GPUs run too.
  if (take_prefix(rest, "sm_") || take_prefix(rest, "compute_")) {
    return {std::string(id), "", false, nvidia_hardware(id, rest)};
  }

  const bool simulated = take_prefix(rest, "sim:");
  const std::string_view processor = rest.substr(0, rest.find(':'));
  if (!is_amd_name(processor)) unknown(id, kExamples);
  const Row* row = std::find_if(std::begin(kAmdTargets), std::end(kAmdTargets),
                                [&](const Row& each) { return each.processor == processor; });
  if (row == std::end(kAmdTargets)) row = &kPortable;
  return {std::string(processor), parse_modes(id, *row, rest.substr(processor.size())), simulated,
          row->hardware};
}

std::vector<std::string_view> known_amd_processors() {
  std::vector<std::string_view> names;
  for (const Row& row : kAmdTargets) names.push_back(row.processor);
  return names;
}

}  // namespace ck_jit::codegen
