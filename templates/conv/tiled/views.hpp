// Gives GEMM's tiled loop the views that the Config names.
#pragma once

#include "templates/conv/place.hpp"
#include "templates/gemm/tiled/operand_view.hpp"

namespace ck_jit::device {

template <class C, bool IsB>
using ImplicitView = Choose<IsB, typename C::ViewB, typename C::ViewA>;

template <class C, bool IsB, bool Generic>
class OperandView<C, IsB, Generic, true> : public ImplicitView<C, IsB> {
 public:
  CK_DEVICE OperandView(const GemmOperands<C>& gemm, const Side<C, IsB>& side)
      : ImplicitView<C, IsB>(gemm, side) {}
};

}  // namespace ck_jit::device
