#include "codegen/attention/hopper_launch.hpp"

#include <cstring>
#include <optional>

#include "codegen/common/description.hpp"

namespace ck_jit::codegen::attention {
namespace {

const TensorRole& role_named(std::string_view name) {
  return *std::find_if(std::begin(kTensorRoles), std::end(kTensorRoles),
                       [&](const TensorRole& role) { return role.name == name; });
}

// None if the copy engine cannot take the tensor's strides, or would mostly pad its tiles.
std::optional<TensorView> view_of(const Signature& s, int tokens, const TensorRole& role,
                                  const Params& p) {
  const auto& tensor = member_at<const device::attention::TensorRef>(p, role.param);
  const Shape shape = shape_of(s, role, p);
  const Shape strides = {tensor.batch, tensor.head, tensor.token, 0};
  if (tensor.address == 0 || tensor.address % 16 != 0 || 2 * shape[2] < tokens) return {};
  TensorView view = {
      tensor.address, 2, 4, {}, {}, {64, static_cast<std::uint32_t>(tokens), 1, 1}, 128};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t stride = axis == 3 || shape[axis] == 1 ? 16 : strides[axis];
    if (stride == 0 || stride % 16 != 0 || stride >> 40 != 0) return {};
    view.sizes[3 - axis] = shape[axis], view.byte_strides[3 - axis] = stride;
  }
  return view;
}

}  // namespace

device::attention::HopperArguments hopper_arguments(const Signature& s, const Tiling& t,
                                                    bool owns_keys, const Params& p, Card card,
                                                    std::uint64_t counter, Launcher& launcher) {
  device::attention::HopperArguments arguments = {};
  arguments.params = p;
  const std::uint32_t blocks = p.tiles * p.units, units = card.compute_units;
  const bool persists =
      counter != 0 && blocks > units && blocks >> device::attention::kTicketBits == 0;
  arguments.workgroups = persists ? units : blocks, arguments.counter = persists ? counter : 0;

  const auto map = [&](device::hopper::TensorMap& to, int tokens, std::string_view name) {
    const std::optional<TensorView> view = view_of(s, tokens, role_named(name), p);
    if (!view) return false;
    const TensorMap encoded = launcher.encode(*view);
    std::memcpy(&to, &encoded, sizeof encoded);
    return true;
  };
  const int box = box_tokens_of(s, t);
  arguments.has_maps = box > 0 && map(arguments.maps[0], box, owns_keys ? "q" : "k") &&
                       map(arguments.maps[1], box, owns_keys ? "dout" : "v");
  arguments.has_queries =
      !s.is_backward() && p.group == 1 && p.q_offsets == 0 && map(arguments.queries, t.rows(), "q");
  return arguments;
}

}  // namespace ck_jit::codegen::attention
