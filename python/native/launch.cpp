#include "python/native/launch.hpp"

#include <nanobind/stl/pair.h>

#include <utility>

namespace ck_jit::python {

namespace nb = nanobind;

Launch::Launch(Device device, const std::string& problem, std::vector<Operand> operands,
               std::int64_t a_scale_count, std::int64_t b_scale_count)
    : device_(device),
      problem_(parse_problem(problem)),
      operands_(std::move(operands)),
      a_scale_count_(a_scale_count),
      b_scale_count_(b_scale_count) {}

void Launch::run(const Context& context, Address stream, nb::handle allocate, Address a, Address b,
                 Address d, const nb::tuple& operands, Address a_scale, Address b_scale,
                 Address b_zero, Address group_offsets, Address c, double alpha,
                 double beta) const {
  const auto pointer = [](Address address) { return reinterpret_cast<void*>(address); };

  std::vector<ck_jit_operand> bound;
  bound.reserve(operands_.size());
  for (const auto& [name, ld, stride, outer_stride, group_stride] : operands_) {
    const nb::object given = operands[bound.size()];
    const bool by_value = nb::isinstance<nb::float_>(given);
    bound.push_back({name.c_str(), by_value ? nullptr : pointer(nb::cast<Address>(given)),
                     by_value ? nb::cast<double>(given) : 0, ld, stride, outer_stride,
                     group_stride});
  }

  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  args.a = pointer(a), args.b = pointer(b), args.c = pointer(c), args.d = pointer(d);
  args.alpha = alpha, args.beta = beta;
  args.operands = bound.data(), args.operand_count = bound.size();
  args.a_scale = pointer(a_scale), args.a_scale_count = a_scale_count_;
  args.b_scale = pointer(b_scale), args.b_scale_count = b_scale_count_;
  args.b_zero = pointer(b_zero);
  args.group_offsets = static_cast<const std::int32_t*>(pointer(group_offsets));

  const bool allocates = !allocate.is_none();
  // Freed once the launch is queued: the frameworks' allocators reuse memory in stream order.
  std::pair<nb::object, Address> workspace;
  const nb::gil_scoped_release unlocked;
  context.check_platform(device_);
  const DeviceScope scope(device_);
  if (allocates) {
    check(ck_jit_gemm_get_workspace_size(context.handle(), problem_.get(), &args,
                                         &args.workspace_size));
  }
  if (args.workspace_size > 0) {
    const nb::gil_scoped_acquire locked;
    workspace = nb::cast<decltype(workspace)>(allocate(args.workspace_size));
    args.workspace = pointer(workspace.second);
  }
  check(ck_jit_gemm(context.handle(), problem_.get(), &args, pointer(stream)));
}

}  // namespace ck_jit::python
