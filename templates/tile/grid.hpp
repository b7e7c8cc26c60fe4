// A list of workgroups that may be longer than a grid is wide.
#pragma once

#include "templates/arch/primitives.hpp"

namespace ck_jit::device {

// The last row of the grid may reach past the list's end.
CK_DEVICE u32 block_index() { return block_y() * kGridWidth + block_x(); }

}  // namespace ck_jit::device
