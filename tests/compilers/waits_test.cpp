// The rules by which waits are found missing and added, on assembly written for each.
#include "tools/helper/waits.hpp"

#include <gmock/gmock.h>
#include <ck_jit/types.hpp>

#include <sstream>

namespace ck_jit::helper {
namespace {

using runtime::hazards_of;

constexpr const char* kScalar = "+s_wait_alu 65534\n";
constexpr const char* kVcc = "+s_wait_alu 65533\n";
constexpr const char* kVector = "+s_wait_alu 61951\n";

/// The lines that start with + are the ones that must be added to the rest.
void expect_mended(const char* target, std::initializer_list<const char*> parts) {
  std::string text, given, wanted;
  for (const char* part : parts) text += part;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line[0] != '+') given += "\t" + line + "\n";
    wanted += "\t" + line.substr(line[0] == '+' ? 1 : 0) + "\n";
  }
  EXPECT_EQ(with_waits(hazards_of(target), given), wanted);
  EXPECT_EQ(lacks_waits(hazards_of(target), given), given != wanted) << given;
  EXPECT_FALSE(lacks_waits(hazards_of(target), wanted)) << wanted;
}

void on_rdna4(std::initializer_list<const char*> parts) { expect_mended("gfx1201", parts); }

TEST(SgprHazard, NeedsAVectorReadThenAWriteThenARead) {
  const char* write = "v_mov_b32 v0, s2\ns_mov_b32 s3, 1\n";
  on_rdna4({write, kScalar, "s_add_co_i32 s9, s3, 1\nv_mov_b32 v1, s3"});
  on_rdna4({write, kScalar, "v_add_f64_e64 v[0:1], -|s[2:3]|, 1.0"});
  on_rdna4({write, kScalar, "s_cmp_eq_u32 s3, 0"});
  on_rdna4({write, kScalar, "s_addk_co_i32 s3, 0x80"});
  on_rdna4({write, kScalar, "v_cmpx_gt_u32_e64 s3, v0"});
  on_rdna4({write, kScalar, "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, s3"});
  on_rdna4({write, "s_mov_b32 s3, s2 ; s3"});
  on_rdna4({"v_mov_b32 v0, s4\ns_mov_b32 s3, 1\nv_mov_b32 v1, s3"});
  for (const char* other : {"gfx1100", "gfx1250", "gfx942"})
    expect_mended(other, {write, "v_mov_b32 v1, s3"});
}

TEST(SgprHazard, VectorWritesMatterOnlyToVectorReaders) {
  const char* read = "v_mov_b32 v0, s2\n";
  for (const char* write : {"v_cmp_eq_u32_e64 s2, v0, v1\n", "v_add_co_u32 v0, s2, v0, v1\n",
                            "v_readfirstlane_b32 s2, v0\n"}) {
    on_rdna4({read, write, kVector, "v_cndmask_b32_e64 v0, 0, 1, s2"});
    on_rdna4({read, write, "s_and_b32 s8, s2, s9\nv_cndmask_b32_e64 v0, 0, 1, s2"});
  }
}

TEST(SgprHazard, VccIsReadEvenWhereItIsNotNamed) {
  const char* read = "v_cndmask_b32_e32 v0, v1, v2, vcc_lo\n";
  const char* compare = "v_cmp_eq_u32_e32 vcc_lo, v0, v1\n";
  on_rdna4({read, compare, kVcc, "v_div_fmas_f32 v0, v1, v2, v3"});
  on_rdna4({read, compare, kVcc, "v_dual_mov_b32 v0, 0 :: v_dual_cndmask_b32 v1, v2, v3"});
  on_rdna4({".L0:\n", read, "s_and_b32 vcc_lo, exec_lo, s8\n", kScalar, "s_cbranch_vccz .L0"});
}

TEST(SgprHazard, OnlyTheRightWaitOrAScalarLoadEndsIt) {
  const char* write = "v_mov_b32 v0, s2\ns_mov_b32 s2, 1\n";
  const char* read = "v_mov_b32 v1, s2";
  for (const char* ends : {"s_wait_alu 0xfffe\n", "s_load_b32 s8, s[0:1], 0x0\n",
                           "s_wait_alu depctr_sa_sdst(0) depctr_va_vcc(0)\n"}) {
    on_rdna4({write, ends, read});
  }
  for (const char* other : {"s_wait_alu 0xf1fd\n", "s_wait_alu depctr_va_sdst(0)\n", "s_nop 7\n",
                            "global_load_b32 v0, v0, s[0:1]\n"}) {
    on_rdna4({write, other, kScalar, read});
  }
}

TEST(SgprHazard, FollowsBranches) {
  on_rdna4({".L0:\ns_add_co_i32 s2, s8, 4\n", kScalar, "v_mov_b32 v0, s2\ns_cbranch_scc1 .L0"});
  on_rdna4({"v_mov_b32 v0, s2\ns_mov_b32 s2, 1\ns_cbranch_scc1 .L1\ns_wait_alu 0xfffe\n.L1:\n",
            kScalar, "v_mov_b32 v0, s2"});
  on_rdna4({"v_mov_b32 v0, s2\ns_mov_b32 s2, 1\ns_endpgm\nnext:\nv_mov_b32 v0, s2"});
  on_rdna4({"s_mov_b32 s40, 1\n", kScalar, "s_setpc_b64 s[30:31]"});
}

TEST(SgprHazard, FollowsAListingsBranchesWithinEachFunction) {
  const auto listing = [](const std::string& target) {
    return "one:\n  000000  s_mov_b32 s2, 1\n  000004  v_mov_b32_e32 v0, s2\n"
           "  000008  s_cbranch_scc1 65533  ; to " +
           target + "\n  00000c  s_endpgm\ntwo:\n  000000  s_endpgm\n";
  };
  EXPECT_TRUE(lacks_waits(hazards_of("gfx1200"), listing("000000")));
  EXPECT_FALSE(lacks_waits(hazards_of("gfx1200"), listing("000004")));
  EXPECT_THROW(lacks_waits(hazards_of("gfx1200"), listing("000100")), Error);
  EXPECT_THROW(lacks_waits(hazards_of("gfx1200"), "  000000  (not an instruction)\n"), Error);
}

TEST(SgprHazard, KeepsDelaysAndRelativeAddressesRight) {
  on_rdna4({"v_mov_b32 v0, s2\ns_mov_b32 s2, 1\n", kScalar,
            "s_delay_alu instid0(SALU_CYCLE_1)\nv_mov_b32 v0, s2"});
  EXPECT_THAT(with_waits(hazards_of("gfx1201"), R"(v_mov_b32 v0, s0
s_getpc_b64 s[0:1]
s_sext_i32_i16 s1, s1
s_add_co_u32 s0, s0, table@rel32@lo+8
s_add_co_ci_u32 s1, s1, table@rel32@hi+16
s_getpc_b64 s[8:9]
s_add_co_u32 s8, s8, other@rel32@lo+4
)"),
              testing::AllOf(testing::HasSubstr("table@rel32@lo+8+4\n"),
                             testing::HasSubstr("table@rel32@hi+16+8\n"),
                             testing::HasSubstr("other@rel32@lo+4\n")));
}

TEST(PartialWrites, AreKeptFromTheNextUseOfTheRegister) {
  for (const char* write :
       {"v_cvt_f16_f32_sdwa v1, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD\n",
        "v_cvt_pk_fp8_f32 v1, v2, v3 op_sel:[0,0,1]\n", "v_add_i16 v1, v2, v3 op_sel:[0,0,1]\n"}) {
    expect_mended("gfx942", {write, "+s_nop 0\nv_add_f16_e32 v1, v4, v5"});
    expect_mended("gfx950", {write, "+s_nop 0\nv_mov_b64_e32 v[4:5], v[0:1]"});
    expect_mended("gfx942", {write, "v_mov_b32_e32 v4, v5\nv_mov_b32_e32 v6, v1"});
    expect_mended("gfx90a", {write, "v_mov_b32_e32 v6, v1"});
  }
  for (const char* whole : {"v_and_b32_sdwa v1, v2, v3 dst_sel:DWORD src0_sel:WORD_1\n",
                            "v_pk_add_f16 v1, v2, v3 op_sel:[0,1]\n"}) {
    expect_mended("gfx942", {whole, "v_mov_b32_e32 v6, v1"});
  }
}

TEST(VgprRelease, ComesAfterANop) {
  const char* store = "global_store_b32 v0, v1, s[0:1]\n";
  const char* release = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)\ns_endpgm";
  for (const char* target : {"gfx1100", "gfx1153", "gfx1200"})
    expect_mended(target, {store, "+s_nop 0\n", release});
  expect_mended("gfx1250", {store, release});
}

TEST(DualWrites, WaitForWhatStillUsesTheirRegisters) {
  const char* product = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]\n";
  const char* two = "+v_nop\n+v_nop\n";
  const char* other = "v_mov_b32 v40, 0\ns_nop 7\n";
  for (const char* dual : {"v_dual_mov_b32 v8, 0 :: v_dual_mov_b32 v41, 0",
                           "v_dual_mov_b32 v40, 0 :: v_dual_mov_b32 v23 /*v279*/, 0",
                           "v_dual_mov_b32 v40, 0 :: v_dual_mov_b32 v7, 0"}) {
    expect_mended("gfx1250", {product, two, two, dual});
    expect_mended("gfx1250", {product, other, other, two, dual});
    expect_mended("gfx1250", {".L0:\n", two, two, dual, "\n", product, "s_cbranch_scc1 .L0"});
    expect_mended("gfx1201", {product, dual});
  }
  expect_mended("gfx1250", {product, "v_dual_mov_b32 v40, v8 :: v_dual_mov_b32 v41, v16"});
  const char* dual = "v_dual_mov_b32 v8, 0 :: v_dual_mov_b32 v41, 0";
  expect_mended("gfx1250", {"v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[16:23], v[0:7]\n", two, two,
                            two, two, dual});
  expect_mended("gfx1250", {"v_exp_f32_e32 v1, v8\n+v_nop\n", dual});
  expect_mended("gfx1250", {"v_exp_f32_e32 v1, v8\n", other, dual});
}

TEST(Probes, CountTheWaitStatesBeforeEachUse) {
  const auto passes = [](const char* target, const std::string& listing) {
    return probe_for(hazards_of(target)).value_or(Probe{"", "none", 0, ""}).passes(listing);
  };
  const std::string product = "v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[4:7], 0\n";
  const std::string store = "global_store_dwordx4 v8, a[0:3], s[0:1]\n";
  EXPECT_TRUE(passes("gfx950", product + "s_nop 7\n" + store));
  EXPECT_TRUE(passes("gfx950", product + "v_mov_b32 v8, 0\ns_nop 6\n" + store));
  EXPECT_FALSE(passes("gfx950", product + "s_nop 6\n" + store));
  EXPECT_FALSE(passes("gfx950", store));

  const std::string use = "s_delay_alu instid0(TRANS32_DEP_1)\nv_mul_f32_e32 v1, 2.0, v1\n";
  EXPECT_TRUE(passes("gfx1250", "v_rcp_f32_e32 v1, v1\nv_nop\n" + use));
  EXPECT_FALSE(passes("gfx1250", "v_rcp_f32_e32 v1, v1\n" + use));
  EXPECT_FALSE(probe_for(hazards_of("gfx942")));
}

}  // namespace
}  // namespace ck_jit::helper
