// The names that all parts of Hopper's GEMM kernel share.
#pragma once

#include "templates/arch/hopper.hpp"
#include "templates/gemm/hopper/arguments.hpp"
#include "templates/gemm/split_k.hpp"

namespace ck_jit::device::hopper {

// codegen/gemm/hopper/source.cpp writes the Config.
using C = Config;
using A = C::A;
using B = C::B;
using X = C::X;
using Y = C::Y;
using Sum = C::Sum;
using Arguments = ArgumentsWith<C::Params>;

}  // namespace ck_jit::device::hopper
