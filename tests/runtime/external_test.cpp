// Launches that are described for another runtime, against those that HIP is given.
#include <ck_jit/external.h>

#include <cstddef>
#include <vector>

#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

void* address(std::uintptr_t value) { return reinterpret_cast<void*>(value); }

struct External : OnMockHip {
  External() {
    detail::check(ck_jit_problem_parse("m=16; n=64; k=16384; dtype=f16", &problem));
    args.arguments = named.data(), args.argument_count = named.size();
  }
  ~External() override { ck_jit_problem_destroy(problem); }

  void describe(Context& context) {
    const auto keep = [](const ck_jit_launch* launch, void* test) {
      static_cast<External*>(test)->launches.push_back(*launch);
      const auto* bytes = static_cast<const char*>(launch->argument);
      static_cast<External*>(test)->arguments.emplace_back(bytes, launch->argument_size);
    };
    detail::check(ck_jit_describe_launches(context.get(), problem, &args, keep, this));
  }

  std::vector<ck_jit_argument> named = {
      {"a", address(0x10000000), 0}, {"b", address(0x20000000), 0}, {"d", address(0x30000000), 0}};
  ck_jit_problem* problem = nullptr;
  ck_jit_args args = CK_JIT_ARGS_INIT;
  std::vector<ck_jit_launch> launches;
  std::vector<std::string> arguments;
};

TEST_F(External, DescribesWhatHipWouldLaunchFromTheSameCache) {
  Context hip, external({{"device", "external:gfx942/304"}, {"on_miss", "fail"}});
  detail::check(ck_jit_get_workspace_size(external.get(), problem, &args, &args.workspace_size));
  args.workspace = address(0x40000000);
  detail::check(ck_jit_run(hip.get(), problem, &args, nullptr));
  const std::vector<mock_hip::Launch> made = mock_hip::take_launches();

  describe(external);
  EXPECT_THAT(mock_hip::take_launches(), IsEmpty());
  ASSERT_EQ(launches.size(), made.size());
  for (std::size_t i = 0; i < made.size(); ++i) {
    const ck_jit_launch& x = launches[i];
    EXPECT_EQ(std::string(static_cast<const char*>(x.code), 4), "\177ELF");
    EXPECT_EQ(x.entry, made[i].kernel);
    EXPECT_THAT(x.workgroups, testing::ElementsAreArray(made[i].blocks));
    EXPECT_EQ(x.workgroup_size, made[i].threads);
    // The slots of operands that the problem lacks are never set.
    constexpr std::size_t kSet = offsetof(codegen::GemmParams, alpha);
    EXPECT_EQ(x.argument_size, made[i].argument.size());
    EXPECT_EQ(arguments[i].substr(0, kSet), made[i].argument.substr(0, kSet));
  }
}

TEST_F(External, NamesWhatIsMissing) {
  const auto fails_with = [](const char* text) {
    return FailsWith(Status::invalid_argument, text);
  };
  Context hip, external({{"device", "external:gfx942"}}), nvidia({{"device", "external:sm_90"}});
  EXPECT_THAT([&] { describe(hip); }, fails_with("such as external:gfx942"));
  EXPECT_THAT([&] { describe(nvidia); }, fails_with("no AMD card"));
  EXPECT_THAT([&] { describe(external); }, fails_with("needs a workspace"));
  EXPECT_THAT([&] { run(external); }, fails_with("call ck_jit_describe_launches"));
  EXPECT_THAT(launches, IsEmpty());
}

}  // namespace
}  // namespace ck_jit::runtime
