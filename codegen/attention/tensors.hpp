// Attention's tensors, as one table for naming, binding and checking them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "codegen/attention/signature.hpp"
#include "templates/attention/params.hpp"

namespace ck_jit::codegen::attention {

using device::attention::Params;

enum class Use { absent, input, optional_input, output, optional_output };

struct TensorRole {
  enum Side { queries, keys };
  /// A row of the last three is f32.
  enum Row { head, v_head, one, two, each_key };

  const char* name;
  Side side;
  Row row;
  std::array<Use, 3> uses;      // by operation
  std::size_t param, argument;  // offsets in the kernel's argument and in the launch struct

  constexpr Use use_in(ck_jit_attention_op op) const { return uses.at(op - CK_JIT_ATTENTION); }
  constexpr Use use_in(const Signature& s) const {
    return row == each_key && s.gradient_of < 0 ? Use::absent : use_in(s.op);
  }
  constexpr bool is_written(const Signature& s) const { return use_in(s) >= Use::output; }
  constexpr DType dtype(const Signature& s) const {
    return row > v_head ? DType::f32 : side == keys ? s.kv_dtype : s.dtype;
  }
  constexpr std::int64_t columns(const Signature& s, std::int64_t kv_len) const {
    return std::array<std::int64_t, 5>{s.head_dim, s.v_head_dim, 1, 2, kv_len}.at(row);
  }
};

#define ROLE(name, param, side, row, forward, backward, merge)                           \
  TensorRole {                                                                           \
    #name, TensorRole::side, TensorRole::row, {Use::forward, Use::backward, Use::merge}, \
        offsetof(Params, param), offsetof(ck_jit_attention_args, name)                   \
  }
// clang-format off
inline constexpr TensorRole kTensorRoles[] = {
    //                                                forward          backward        merge
    ROLE(q,          q,            queries, head,     input,           input,          absent),
    ROLE(k,          k,            keys,    head,     input,           input,          absent),
    ROLE(v,          v,            keys,    v_head,   input,           input,          absent),
    ROLE(out,        out,          queries, v_head,   output,          input,          output),
    ROLE(lse,        lse,          queries, one,      optional_output, input,          optional_output),
    ROLE(dout,       dout,         queries, v_head,   absent,          input,          absent),
    ROLE(dlse,       dlse,         queries, one,      absent,          optional_input, absent),
    ROLE(dq,         dq,           queries, head,     absent,          output,         absent),
    ROLE(dk,         dk,           keys,    head,     absent,          output,         absent),
    ROLE(dv,         dv,           keys,    v_head,   absent,          output,         absent),
    ROLE(delta,      delta,        queries, two,      absent,          output,         absent),
    ROLE(gradient,   gradient,     queries, each_key, absent,          output,         absent),
    ROLE(first,      parts[0],     queries, v_head,   absent,          absent,         input),
    ROLE(first_lse,  part_lses[0], queries, one,      absent,          absent,         input),
    ROLE(second,     parts[1],     queries, v_head,   absent,          absent,         input),
    ROLE(second_lse, part_lses[1], queries, one,      absent,          absent,         input),
};
// clang-format on
#undef ROLE

}  // namespace ck_jit::codegen::attention
