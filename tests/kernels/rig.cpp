#include "tests/kernels/rig.hpp"

#include <algorithm>
#include <cctype>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/platform/select.hpp"
#include "src/run/launch.hpp"

namespace ck_jit::test {
namespace {

testing::AssertionResult verdict_on(const check::GemmTrial& trial,
                                    const check::GemmTrialOptions& options,
                                    const std::string& kernel) {
  const check::Verdict verdict = trial.check();
  if (verdict.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << codegen::to_text(trial.launched()) << "\nalpha " << options.alpha << ", beta "
         << options.beta << ", seed " << options.seed << ", " << kernel << "\n"
         << verdict.message;
}

}  // namespace

std::vector<std::string> devices(const std::vector<std::string>& simulated) {
  const std::string device = runtime::environment("CK_JIT_TEST_DEVICE");
  return device.empty() ? simulated : std::vector<std::string>{device};
}

std::vector<std::string> families() {
  return {"gfx900",  "gfx906",  "gfx908",  "gfx90a",  "gfx942",  "gfx950",
          "gfx1010", "gfx1030", "gfx1100", "gfx1201", "gfx1250", "gfx936"};
}

std::vector<std::string> simulated_families() {
  std::vector<std::string> names = families();
  for (std::string& name : names) name.insert(0, "sim:");
  return names;
}

std::string test_name(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

Rig::Rig(const std::string& device)
    : platform_(runtime::select_platform(runtime::Options::from_environment({{"device", device}}))),
      device_(platform_.describe(platform_.current_device())),
      target_(codegen::parse_target(device_.target).bare()),
      context_({{"device", device}, {"cache", "off"}, {"on_miss", "compile"}}) {}

testing::AssertionResult Rig::is_right(const GemmProblem& problem,
                                       const check::GemmTrialOptions& options) {
  const check::GemmTrial trial(platform_, problem, options);
  gemm(context_, problem, trial.args());
  return verdict_on(trial, options, "through the API");
}

Loaded Rig::load(const codegen::GemmKernel& kernel, const codegen::Source& source) {
  const runtime::Binary binary = compiler_.compile(target_, source);
  return {kernel, platform_.load(binary.code, binary.entries)};
}

void Rig::launch(const Loaded& loaded, codegen::GemmParams call) {
  const codegen::Schedule schedule =
      loaded.schedule.value_or(loaded.kernel.schedule(call, device_.compute_units));
  const std::size_t bytes = loaded.kernel.workspace_bytes(call, schedule);
  const Buffer workspace(platform_, DType::i8, std::vector<double>(bytes + 1, -1));
  call.workspace = reinterpret_cast<std::uintptr_t>(workspace.data());
  runtime::StreamLauncher launcher(platform_, *loaded.module, nullptr);
  loaded.kernel.launch(call, schedule, launcher);
  platform_.synchronize();
}

testing::AssertionResult Rig::is_right(const Loaded& loaded, const GemmProblem& problem,
                                       const check::GemmTrialOptions& options,
                                       const Loaded* fallback) {
  const check::GemmTrial trial(platform_, problem, options);
  codegen::GemmParams call{};
  const Loaded* used = &loaded;
  if (codegen::GemmFamily(target_, problem).bind(problem, detail::to_c(trial.args()), call)) {
    if (!loaded.kernel.accepts(call)) used = fallback;
    if (used == nullptr) return testing::AssertionFailure() << "the kernel refuses the launch";
    launch(*used, call);
  }
  return verdict_on(trial, options, used->kernel.name());
}

Buffer::Buffer(runtime::Platform& platform, DType type, std::int64_t count)
    : platform_(platform),
      type_(type),
      count_(count),
      memory_(platform.allocate(codegen::bytes_of(type, count)),
              [&platform](void* memory) { platform.free(memory); }) {}

Buffer::Buffer(runtime::Platform& platform, DType type, const std::vector<double>& values)
    : Buffer(platform, type, static_cast<std::int64_t>(values.size())) {
  set(0, values);
}

void Buffer::set(std::int64_t first, const std::vector<double>& values) {
  const auto count = static_cast<std::int64_t>(values.size());
  std::vector<char> bytes(codegen::bytes_of(type_, count));
  for (std::int64_t i = 0; i < count; ++i)
    codegen::store_element(type_, bytes.data(), i, values[i]);
  platform_.copy_to_device(static_cast<char*>(data()) + codegen::bytes_of(type_, first),
                           bytes.data(), bytes.size());
}

std::vector<double> Buffer::get(std::int64_t first, std::int64_t count) const {
  std::vector<char> bytes(codegen::bytes_of(type_, count));
  platform_.copy_to_host(bytes.data(), static_cast<char*>(data()) + codegen::bytes_of(type_, first),
                         bytes.size());
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = codegen::load_element(type_, bytes.data(), i);
  return values;
}

}  // namespace ck_jit::test
