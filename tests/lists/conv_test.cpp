// Convolutions in tables, MIOpenDriver's lines and ckProfiler's.
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

using testing::AllOf;
using testing::Not;
using testing::StartsWith;

const char* const kLayer =
    "op=conv; dtype=f16; batch=8; in_channels=64; out_channels=128; size=56x40; kernel=3x5; "
    "stride=2x1; padding=1x2; groups=4";

TEST(Convolutions, EachFormatGivesTheSameProblem) {
  for (const char* text :
       {"op,dtype,batch,in_channels,out_channels,size,kernel,stride,padding,groups\n"
        "conv,half,8,64,128,56 × 40,\"(3, 5)\",2X1,1x2,4\n",
        "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n 8 -c 64 -H 56 -W "
        "40 "
        "-k 128 -y 3 -x 5 -p 1 -q 2 -u 2 -v 1 -l 1 -j 1 -m conv -g 4 -F 1 -t 1 -S 85\n",
        "C:\\bin\\MIOpenDriver.exe convfp16 --forw 1 --batchsize=8 --in_channels 64 --in_h 56 "
        "\\\r\n"
        "  --in_w 40 --out_channels 128 --fil_w 5 --pad_h 1 --pad_w 2 --conv_stride_h 2 --in_d 1 "
        "--spatial_dim 2 --group_count 4 -i 10 -V 0 2>&1 | tee log\r\n",
        "ckProfiler grouped_conv_fwd 1 3 0 1 1 0 1 2 4 8 32 16 3 5 56 40 2 1 1 1 1 2 1 2\n",
        "./bin/ckProfiler grouped_conv_fwd 1 3 1 1 0 1 \\\n 2 4 8 32 16 3 5 56 40 2 1 1 1 1 2 1 "
        "2\n"}) {
    EXPECT_THAT(problems_in(text), ElementsAre(kLayer)) << text;
  }
}

TEST(MiopenDriver, DefaultsAreTheDriversAndGiveAllThreePasses) {
  const std::string rest =
      "; dtype=f32; batch=2; in_channels=3; out_channels=32; size=32x32; kernel=3x3";
  EXPECT_THAT(problems_in("MIOpenDriver conv -n 2\n"),
              ElementsAre(StartsWith("op=conv" + rest), StartsWith("op=conv_input_grad" + rest),
                          StartsWith("op=conv_weight_grad" + rest)));
  EXPECT_THAT(
      problems_in("MIOpenDriver convbfp16 -F 6\n"),
      ElementsAre(StartsWith("op=conv_input_grad; dtype=bf16"), StartsWith("op=conv_weight_grad")));
  EXPECT_THAT(problems_in("MIOpenDriver convint8 -n 2\n"),
              ElementsAre(StartsWith("op=conv; dtype=i8")));
}

TEST(MiopenDriver, OneAndThreeDimensions) {
  EXPECT_THAT(problems_in("MIOpenDriver conv -F 1 -H 1 -W 3000 -y 1 -x 7 -q 3 -j 2\n"),
              ElementsAre(HasSubstr("size=3000; kernel=7; stride=1; padding=3; dilation=2")));
  EXPECT_THAT(
      problems_in(
          "MIOpenDriver conv -F 1 --in_d 9 --fil_d 2 --conv_stride_d 2 --pad_d 1 --spatial_dim 3 "
          "--in_layout NDHWC --fil_layout NCDHW --out_layout NDHWC\n"),
      ElementsAre(AllOf(HasSubstr("size=9x32x32; kernel=2x3x3; stride=2x1x1; padding=1x0x0"),
                        HasSubstr("channels_last=true; w_layout=first"))));
}

TEST(MiopenDriver, ATransposedLineCountsOneGroupsOutputs) {
  const ProblemList list =
      read_text("MIOpenDriver conv -F 1 -c 8 -k 3 -g 4 -m trans -u 2 -v 2 -Y 1\n");
  EXPECT_THAT(texts_of(list), ElementsAre(AllOf(HasSubstr("out_channels=12"),
                                                HasSubstr("transposed=true; output_padding=1x0"))));
  EXPECT_THAT(list.remarks, ElementsAre(HasSubstr("one group")));
}

TEST(MiopenDriver, PaddingModesAndTheBias) {
  EXPECT_THAT(
      problems_in("MIOpenDriver conv -F 1 -z same -u 2 -W 33 -v 2 -b 1\n"),
      ElementsAre(AllOf(HasSubstr("padding=0x1; padding_after=1x1"), HasSubstr("acc + bias[n]"))));
  EXPECT_THAT(problems_in("MIOpenDriver conv -F 1 -z valid -p 3\n"),
              ElementsAre(HasSubstr("padding=0x0")));
}

TEST(MiopenDriver, OtherCallsAreCounted) {
  EXPECT_EQ(left_out("MIOpenDriver bnormfp16 -n 8 -c 64 -H 5 -W 5 -m 1\n"),
            "MIOpenDriver 'bnormfp16'");
  EXPECT_THAT(left_out("MIOpenDriver conv -I NHWC -O NCHW\n"), HasSubstr("different layouts"));
  EXPECT_THAT(left_out("MIOpenDriver conv -I NCHWc\n"), HasSubstr("'NCHWc'"));
  EXPECT_THAT(left_out("MIOpenDriver convfp16 -U fp8\n"), HasSubstr("option 'U'"));
  EXPECT_THAT(left_out("MIOpenDriver convint8 -F 2\n"), HasSubstr("gradient"));
  EXPECT_EQ(problems_in(
                "Run MIOpenDriver with these:\nMIOpenDriver --version 1\nMIOpenDriver conv -F 1\n")
                .size(),
            1U);
}

TEST(MiopenDriver, MistakesAreNamed) {
  EXPECT_THAT(fault_in("MIOpenDriver -n 8 -c 3\n"), HasSubstr("in:1: the operation"));
  EXPECT_THAT(fault_in("MIOpenDriver conv -n 8 -H\n"), HasSubstr("in_h has no value"));
  EXPECT_THAT(fault_in("MIOpenDriver conv -H $H\n"), HasSubstr("in_h"));
  EXPECT_THAT(fault_in("MIOpenDriver conv -H 2 -y 5\n"), HasSubstr("x has the size 2x32"));
  EXPECT_THAT(fault_in("MIOpenDriver conv -F 8\n"), HasSubstr("forw is 8"));
  EXPECT_THAT(fault_in("MIOpenDriver conv -z same -u 0\n"), HasSubstr("stride"));
}

TEST(CkProfilerConv, GradientsWithAndWithoutASplit) {
  const std::string shape = " 1 1 0 1 1 2 4 16 8 3 100 1 1 2 0";
  const auto layer =
      AllOf(HasSubstr("batch=4; in_channels=16; out_channels=32; size=100; kernel=3"),
            HasSubstr("padding=2; padding_after=0"), HasSubstr("channels_last=true"),
            Not(HasSubstr("w_layout")));
  for (const char* split : {"\n", " 8\n", " -1\n"}) {
    EXPECT_THAT(problems_in("ckProfiler grouped_conv_bwd_data 2 1" + shape + split),
                ElementsAre(AllOf(StartsWith("op=conv_input_grad; dtype=bf16"), layer)));
    EXPECT_THAT(
        problems_in("ckProfiler grouped_conv_bwd_weight 2 2" + shape + split),
        ElementsAre(AllOf(StartsWith("op=conv_weight_grad"), HasSubstr("out_dtype=f32"), layer)));
  }
}

TEST(CkProfilerConv, TypesAndLayouts) {
  const auto line = [](const char* codes, const char* groups) {
    return std::string("ckProfiler grouped_conv_fwd ") + codes + " 0 1 1 0 1 1 " + groups +
           " 4 16 8 3 100 1 1 1 1\n";
  };
  EXPECT_THAT(problems_in(line("6 0", "1")),
              ElementsAre(AllOf(HasSubstr("dtype=f8e4m3fnuz"), HasSubstr("w_dtype=f8e5m2fnuz"))));
  EXPECT_THAT(problems_in(line("8 2", "2")), ElementsAre(HasSubstr("w_layout=last; math=tf32")));
  EXPECT_THAT(problems_in(line("3 1", "2")), ElementsAre(HasSubstr("out_dtype=i8")));
  EXPECT_THAT(left_out(line("1 0", "2")), HasSubstr("GNHWC"));
  EXPECT_THAT(left_out(line("12 1", "2")), HasSubstr("type 12"));
  EXPECT_THAT(fault_in(line("1 1", "2 2 2")), HasSubstr("6 numbers for each axis"));
}

}  // namespace
}  // namespace ck_jit::tools
