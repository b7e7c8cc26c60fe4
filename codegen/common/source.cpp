#include "codegen/common/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/common/embedded.hpp"

namespace ck_jit::codegen {
namespace {

// CK_GENERATION, as templates/arch/amd.hpp describes it.
int amd_generation(Isa isa) {
  switch (isa) {
    case Isa::portable: return 0;
    case Isa::rdna1:
    case Isa::rdna2: return 10;
    case Isa::rdna3: return 11;
    case Isa::rdna4:
    case Isa::gfx125: return 12;
    default: return 9;
  }
}

}  // namespace

SourceWriter::SourceWriter(const Target& target, std::string_view title)
    : starts_early_(target.starts_grids_early()) {
  source_.text = fmt::format("// {}\n", title);
  add_options({"-std=c++17"});
  if (target.is_nvidia()) {
    add_options({"-default-device"});
  } else {
    const Isa isa = target.hardware.isa;
    source_.text +=
        fmt::format("#define CK_GENERATION {}\n#define CK_WAVE_SIZE {}\n#define CK_LDS_BANKS {}\n",
                    amd_generation(isa), exchanging_lanes(target.hardware),
                    isa == Isa::cdna4 || isa == Isa::gfx125 ? 64 : 32);
  }
  if (target.simulated) {
    add_options({"-O1", "-fno-strict-aliasing", "-fvisibility=hidden", "-w"});
    include("arch/sim/builtins.hpp");
  } else if (!target.is_nvidia()) {
    add_options({"-O3", "-fno-strict-aliasing", "-fno-gpu-flush-denormals-to-zero"});
    // The templates link no library and make their own vectors; each of these saves compile time.
    add_options({"-nogpulib", "-fno-slp-vectorize", "-fno-vectorize", "-w"});
    // hipRTC's defaults for these changed between releases, and follow the environment.
    if (target.hardware.wave_size == 32) add_options({"-mno-wavefrontsize64", "-mcumode"});
  }
  include(target.is_nvidia() ? "arch/nvidia.hpp" : "arch/amd.hpp");
  include("arch/primitives.hpp");
}

void SourceWriter::include(std::string_view name, std::string_view space) {
  if (!included_.insert(fmt::format("{} {}", name, space)).second) return;
  const auto folder_of = [](std::string_view file) { return file.substr(0, file.rfind('/')); };
  constexpr std::string_view kInclude = "#include \"templates/";
  std::string own;
  for (std::string_view rest = template_text(name); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.substr(0, kInclude.size()) == kInclude) {
      const std::string_view quoted = line.substr(kInclude.size());
      const std::string_view other = quoted.substr(0, quoted.find('"'));
      include(other, folder_of(other) == folder_of(name) ? space : "");
    } else if (line != "#pragma once") {
      own += line;
    }
    own += '\n';
  }
  const std::string_view outer = space.substr(0, space.find(':'));
  if (!space.empty()) source_.text += fmt::format("\n#define {} {}", outer, space);
  source_.text += fmt::format("\n#line 1 \"templates/{}\"\n{}", name, own);
  if (!space.empty()) source_.text += fmt::format("#undef {}\n", outer);
}

void SourceWriter::declare(std::string_view declarations) {
  write(fmt::format("namespace ck_jit::device {{\n\n{}\n}}  // namespace ck_jit::device\n",
                    declarations));
}

void SourceWriter::add_entry(const std::string& name, int threads, int waves_per_simd,
                             std::string_view argument_type, std::string_view function,
                             bool awaits) {
  write(
      fmt::format("CK_KERNEL({}, {}, {}, ck_jit::device::{}) {{\n"
                  "  using namespace ck_jit::device;\n{}  {}(argument);\n}}\n",
                  name, threads, waves_per_simd, argument_type,
                  starts_early_ && !awaits ? kFollowPreviousGrid : "", function));
  list_entry(name);
}

void SourceWriter::add_options(std::initializer_list<const char*> options) {
  source_.options.insert(source_.options.end(), options.begin(), options.end());
}

void SourceWriter::write(std::string_view generated) {
  const auto lines = std::count(source_.text.begin(), source_.text.end(), '\n');
  source_.text += fmt::format("\n#line {} \"generated\"\n{}", lines + 3, generated);
}

}  // namespace ck_jit::codegen
