#include "tools/cli/targets.hpp"

#include "codegen/common/errors.hpp"
#include "src/system/paths.hpp"
#include "tests/programs/shell.hpp"

namespace ck_jit::tools {
namespace {

std::string expanded(const std::vector<std::string>& words) {
  std::vector<std::string> ids;
  for (const codegen::Target& target : named_targets(words)) ids.push_back(target.id());
  return runtime::join(ids, " ");
}

TEST(Targets, AreReadAsPeopleWriteGpuTargets) {
  EXPECT_EQ(expanded({"gfx90a;gfx942;"}), "gfx90a gfx942");
  EXPECT_EQ(expanded({" GFX90A gfx942", "gfx90a"}), "gfx90a gfx942");
  EXPECT_EQ(expanded({"gfx90a:xnack-;gfx90a:xnack+:sramecc+"}),
            "gfx90a:xnack- gfx90a:sramecc+:xnack+");
  EXPECT_EQ(expanded({"gfx9-generic"}), "gfx900 gfx906");
  EXPECT_EQ(expanded({"gfx9-4-generic:xnack+"}), "gfx942:xnack+ gfx950:xnack+");
  EXPECT_EQ(expanded({"gfx1201;gfx12-generic"}), "gfx1201 gfx1200");
  EXPECT_EQ(expanded({"gfx94X-dcgpu;gfx110X-all"}), "gfx942 gfx1100 gfx1101 gfx1102 gfx1103");
  EXPECT_EQ(named_targets({"all"}).size(), codegen::known_amd_processors().size());
  for (const char* wrong : {"", ";", "gfx13-generic", "gfx77x", "gfx*", "mi300x"}) {
    EXPECT_THROW(named_targets({wrong}), Error) << wrong;
  }
}

using TargetOption = ShellWithRocm;

TEST_F(TargetOption, NativeIsThisDeviceAndAnEmptyListIsNot) {
  const std::string warm =
      "CK_JIT_DEVICE=sim:gfx1100 ck-jit-warm --dry-run -m 1 -n 8 -k 8 --dtype f16 ";
  EXPECT_THAT(run(warm + "--arch native").out, HasSubstr("sim:gfx1100"));
  EXPECT_EQ(run(warm + "--arch ''").status, 2);
}

TEST_F(TargetOption, AFamilyLeavesOutWhatTheCompilerDoesNotKnow) {
  const std::string warm = "ck-jit-warm --generic --json -m 1 -n 8 -k 8 --dtype f16 --arch ";
  const Result family = run(warm + "gfx9-4-generic");
  EXPECT_EQ(family.status, 0) << family.errors;
  const bool knows_gfx950 = run(warm + "'gfx9-4-generic;gfx950'").status == 0;
  EXPECT_EQ(family.number("compiled"), knows_gfx950 ? 2 : 1);
  EXPECT_EQ(family.errors.find("left out gfx950") == std::string::npos, knows_gfx950);
  EXPECT_THAT(run("ck-jit cache ls --arch 'gfx94X;gfx1100'").out, HasSubstr("gfx942"));
}

}  // namespace
}  // namespace ck_jit::tools
