// A C++17 program written against release 0.1. It uses every name of the C++ API, on sim.
#include <ck_jit/ck_jit.hpp>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

#define REQUIRE(...) require(__VA_ARGS__, __LINE__)

namespace {

using namespace ck_jit;
using Result = std::array<float, 4>;

template <class Enum>
constexpr bool count_from(int first, std::initializer_list<Enum> values) {
  for (const Enum value : values) {
    if (static_cast<int>(value) != first++) return false;
  }
  return true;
}

static_assert(count_from(0, {Status::success, Status::invalid_argument, Status::unknown_target,
                             Status::no_device, Status::no_compiler, Status::compile_failed,
                             Status::cache_miss, Status::device_error, Status::out_of_memory,
                             Status::internal_error}));
static_assert(DType::unspecified == DType{});
static_assert(count_from(201, {DType::f64, DType::f32, DType::f16, DType::bf16, DType::i8,
                               DType::i32, DType::f8e4m3, DType::f8e5m2, DType::f8e4m3fnuz,
                               DType::f8e5m2fnuz, DType::u4}));
static_assert(count_from(0, {Layout::unspecified, Layout::row_major, Layout::col_major}));
static_assert(count_from(0, {Sizing::automatic, Sizing::fixed, Sizing::dynamic}));
static_assert(count_from(0, {Math::standard, Math::tf32, Math::keep_denormals}));
static_assert(count_from(0, {Scaling::none, Scaling::tensor, Scaling::channel, Scaling::group,
                             Scaling::block}));
static_assert(count_from(0, {Grouping::none, Grouping::rows}));
static_assert(std::is_base_of_v<std::runtime_error, Error> && std::is_aggregate_v<GemmProblem> &&
              std::is_aggregate_v<GemmArgs> && std::is_copy_assignable_v<GemmPlan> &&
              std::is_move_assignable_v<Context>);

// Programs fill these by position, so their fields keep their order.
constexpr Matrix kMatrix = {DType::f32, Layout::row_major, 3, 4, 5};
static_assert(kMatrix.dtype == DType::f32 && kMatrix.layout == Layout::row_major &&
              kMatrix.ld == 3 && kMatrix.stride == 4 && kMatrix.outer_stride == 5);
constexpr Scale kScale = {Scaling::group, 32, DType::f16, Layout::row_major, true};
static_assert(kScale.scaling == Scaling::group && kScale.size == 32 && kScale.dtype == DType::f16 &&
              kScale.layout == Layout::row_major && kScale.zero_points);
constexpr SizeRange kRange = {Sizing::dynamic, 1, 4};
static_assert(kRange.min == 1 && kRange.max == 4 && dynamic().max == max_size &&
              fixed().sizing == Sizing::fixed);
static_assert(Groups{Grouping::rows, 2}.count == 2 && Groups().grouping == Grouping::none);
static_assert(Matrix().ld == 0 && Matrix().stride == unset && Scale().size == 128 &&
              Scale().dtype == DType::f32);

constexpr float kA[6] = {1, 2, 3, 4, 5, 6}, kB[6] = {1, 0, 1, 0, -1, 0};

void require(bool holds, int line) {
  if (!holds) throw std::logic_error("program.cpp:" + std::to_string(line) + " failed");
}

template <class Work>
Status status_of(Work work) try {
  work();
  return Status::success;
} catch (const Error& error) {
  return error.status();
}

GemmProblem plain_problem() {
  GemmProblem p;
  p.m = 2, p.n = 2, p.k = 3;
  p.a = {DType::f32, Layout::row_major};
  p.b = {DType::f32, Layout::col_major};
  p.d = {DType::f32, Layout::row_major};
  return p;
}

void with_the_default_context() {
  Result d{};
  GemmArgs args;
  args.a = kA, args.b = kB, args.d = d.data();
  const GemmProblem p = plain_problem();
  gemm(p, args);
  REQUIRE(d == Result{4, -2, 10, -5});

  prefetch({p});
  default_context().wait();
  GemmPlan made;
  made = plan(p);
  REQUIRE(made.get() != nullptr && workspace_size(p, args) <= made.workspace_size());
  args.c = d.data(), args.alpha = 2, args.beta = -1;
  made.run(args);
  made.run(args, nullptr);
  gemm(p, args, nullptr);
  REQUIRE(d == Result{4, -2, 10, -5});
  GemmProblem larger = p;
  larger.n = 32, larger.k = 128;
  const Tuning tuning = tune(larger, 0.01);
  REQUIRE(tuning.candidates > 0);
}

void with_every_field() {
  GemmProblem p = plain_problem();
  p.c = {DType::f32, Layout::col_major};
  p.m_range = dynamic(1, 4), p.n_range = fixed(), p.k_range = {};
  p.batch = 1, p.outer_batch = 1, p.pointer_arrays = false, p.math = Math::standard;
  p.epilogue = "(acc + bias[n]) * s";
  p.operand_types = {OperandType{"bias", DType::i32, Layout::unspecified}};
  p.a_scale = {Scaling::tensor}, p.b_scale = {Scaling::channel};
  p.groups = {Grouping::rows, 1};

  const float c[4] = {0, 100, 0, 0}, a_scale = 2, b_scale[2] = {1, 3};
  const std::int32_t bias[2] = {10, 20}, offsets[2] = {0, 2};
  Result d{};
  GemmArgs x;
  x.a = kA, x.b = kB, x.c = c, x.d = d.data(), x.beta = 1;
  x.m = 2, x.n = 2, x.k = 3, x.batch = 1, x.outer_batch = 1;
  x.lda = 3, x.ldb = 3, x.ldc = 2, x.ldd = 2;
  x.stride_a = x.stride_b = x.stride_c = x.stride_d = unset;
  x.outer_stride_a = x.outer_stride_b = x.outer_stride_c = x.outer_stride_d = unset;
  x.workspace = nullptr, x.workspace_size = 0;
  x.operands = std::vector<Operand>{operand("bias", bias), scalar("s", 0.5)};
  x.a_scale = &a_scale, x.b_scale = b_scale, x.b_zero = nullptr;
  x.a_scale_count = 1, x.b_scale_count = 2;
  x.group_offsets = offsets;

  Context context{{"on_miss", "compile"}, {"log", "info"}};
  int messages = 0;
  context.set_log_callback(
      [](ck_jit_log_level, const char*, void* count) { ++*static_cast<int*>(count); }, &messages);
  gemm(context, p, x);
  REQUIRE(d == Result{9, 4, 65, -5});
  const Counters counters = context.counters();
  const DeviceInfo device = context.device_info();
  REQUIRE(counters.compiles == 1 && messages > 0 && device.compute_units > 0);
  REQUIRE(context.get() != nullptr && workspace_size(context, p, x) < 1000000);
}

void with_mistakes() {
  Context context(std::vector<Option>{{"on_miss", "fail"}});
  const GemmProblem untyped;
  REQUIRE(status_of([&] { plan(context, plain_problem()); }) == Status::cache_miss);
  REQUIRE(status_of([&] { GemmPlan(context, untyped).get(); }) == Status::invalid_argument);
  REQUIRE(status_of([&] { prefetch(context, {untyped}); }) == Status::invalid_argument);
  REQUIRE(status_of([&] { tune(context, untyped); }) == Status::invalid_argument);
  REQUIRE(status_of([] { pack_weights(WeightPacking{}); }) == Status::invalid_argument);
}

}  // namespace

int main() try {
  setenv("CK_JIT_DEVICE", "sim:gfx942", 1);
  setenv("CK_JIT_CACHE", "off", 1);
  setenv("CK_JIT_ON_MISS", "compile", 1);
  with_the_default_context();
  with_every_field();
  with_mistakes();
  return 0;
} catch (const Error& error) {
  std::puts(error.what());
  return error.status() == Status::no_compiler ? 77 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
