#include "codegen/gemm/weight_packing.hpp"

#include <array>
#include <vector>

#include "codegen/common/dtype.hpp"
#include "tests/codegen/rejects.hpp"

namespace ck_jit::codegen {
namespace {

constexpr int kK = 64, kN = 136, kGroup = 32;

unsigned weight(int row, int column) { return (row * 7 + column * 3 + row * column / 5) % 16; }
unsigned zero(int group, int column) { return (group * 5 + column) % 16; }

// Written the way that each quantiser writes its checkpoints.
struct Checkpoint {
  explicit Checkpoint(ck_jit_weight_format format) {
    const bool awq = format == CK_JIT_WEIGHTS_AWQ;
    constexpr std::array<int, 8> kAwqOrder = {0, 2, 4, 6, 1, 3, 5, 7};
    for (int word = 0; word < kK * kN / 8; ++word) {
      for (int i = 0; i < 8; ++i) {
        const int row = word / (kN / 8), column = word % (kN / 8) * 8 + (awq ? kAwqOrder[i] : i);
        qweight[word] |= (awq ? weight(row, column) : weight(word / kN * 8 + i, word % kN))
                         << 4 * i;
        const unsigned stored = zero(row, column) - (format == CK_JIT_WEIGHTS_GPTQ ? 1 : 0);
        if (row < kK / kGroup) qzeros[word] |= stored % 16 << 4 * i;
      }
    }
    packing = {sizeof(packing), format,        CK_JIT_F32, kK,       kN,           kGroup,
               qweight.data(),  qzeros.data(), nullptr,    b.data(), b_zero.data()};
  }

  std::array<unsigned, kK * kN / 8> qweight = {}, b = {};
  std::array<unsigned, kK / kGroup * kN / 8> qzeros = {};
  std::array<float, kK / kGroup * kN> b_zero = {};
  ck_jit_weight_packing packing;
};

TEST(WeightPacking, EachFormatGivesTheSameWeightsAndZeroPoints) {
  for (const int format : {CK_JIT_WEIGHTS_GPTQ, CK_JIT_WEIGHTS_GPTQ_V2, CK_JIT_WEIGHTS_AWQ}) {
    Checkpoint checkpoint(format);
    pack_weights(checkpoint.packing);
    for (int i = 0; i < kK * kN; ++i) {
      const int row = i % kK, column = i / kK;
      ASSERT_EQ(load_element(DType::u4, checkpoint.b.data(), i), weight(row, column)) << format;
      ASSERT_EQ(checkpoint.b_zero[row / kGroup * kN + column], zero(row / kGroup, column))
          << format;
    }
  }
}

TEST(WeightPacking, WhatItCannotPackIsNamed) {
  Checkpoint checkpoint(CK_JIT_WEIGHTS_GPTQ);
  std::vector<std::int32_t> groups(kK, 1);
  checkpoint.packing.g_idx = groups.data();
  EXPECT_THAT([&] { pack_weights(checkpoint.packing); }, test::rejects("activation order"));
  checkpoint.packing.group_size = 48;
  EXPECT_THAT([&] { pack_weights(checkpoint.packing); }, test::rejects("does not divide k = 64"));
}

}  // namespace
}  // namespace ck_jit::codegen
