#include "codegen/common/dtype.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace ck_jit::codegen {
namespace {

double value_of(DType type, unsigned code) { return load_element(type, &code, 0); }

TEST(DType, CodesHaveTheValuesOfTheirSpecifications) {
  EXPECT_EQ(value_of(DType::f8e4m3, 0x40), 2);
  EXPECT_EQ(value_of(DType::f8e4m3fnuz, 0x40), 1);
  EXPECT_EQ(value_of(DType::f8e4m3, 0x7e), 448);
  EXPECT_EQ(value_of(DType::f8e4m3fnuz, 0x7f), 240);
  EXPECT_EQ(value_of(DType::f8e5m2, 0x7b), 57344);
  EXPECT_EQ(value_of(DType::f8e5m2fnuz, 0xff), -57344);
  EXPECT_EQ(value_of(DType::f8e4m3, 0x01), 0x1p-9);
  EXPECT_EQ(value_of(DType::f8e5m2fnuz, 0x01), 0x1p-17);
  EXPECT_EQ(value_of(DType::f8e5m2, 0xfc), -INFINITY);
  EXPECT_EQ(value_of(DType::f16, 0x7bff), 65504);
  EXPECT_EQ(value_of(DType::bf16, 0xc049), -3.140625);
  EXPECT_TRUE(std::isnan(value_of(DType::f8e4m3, 0xff)));
  EXPECT_TRUE(std::isnan(value_of(DType::f8e4m3fnuz, 0x80)));
}

TEST(DType, EachValueStaysAndEachTieGoesToTheEvenCode) {
  for (const DType type : {DType::f16, DType::bf16, DType::f8e4m3, DType::f8e5m2, DType::f8e4m3fnuz,
                           DType::f8e5m2fnuz}) {
    for (unsigned code = 0; std::isfinite(value_of(type, code + 1)); ++code) {
      const double low = value_of(type, code), high = value_of(type, code + 1);
      ASSERT_EQ(round_to(type, -low), -low);
      ASSERT_EQ(round_to(type, (low + high) / 2), code % 2 == 0 ? low : high);
      ASSERT_EQ(round_to(type, std::nextafter((low + high) / 2, high)), high);
    }
  }
}

TEST(DType, Fp8AndIntegersSaturateAndHalvesOverflow) {
  EXPECT_EQ(round_to(DType::f8e4m3, 1e9), 448);
  EXPECT_EQ(round_to(DType::f8e5m2, -INFINITY), -57344);
  EXPECT_EQ(round_to(DType::f8e4m3fnuz, -1e-9), 0);
  EXPECT_EQ(round_to(DType::i8, -200), -128);
  EXPECT_EQ(round_to(DType::i8, NAN), 0);
  EXPECT_EQ(round_to(DType::f16, 65520), INFINITY);
}

TEST(DType, NeighbouringU4LieSixteenBitsApart) {
  std::uint32_t word = 0;
  for (int i = 0; i < 8; ++i) store_element(DType::u4, &word, i, i);
  EXPECT_EQ(word, 0x75316420U);
}

}  // namespace
}  // namespace ck_jit::codegen
