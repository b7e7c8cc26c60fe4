// CSV and JSON: our own, AITER's, and what CK_JIT_RECORD writes.
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

const Texts kTwo = {"m=16; n=6144; k=4096; dtype=f16; layout=rcr",
                    "m=1..8192; n=64; k=32; dtype=bf16; layout=rrr"};

TEST(Csv, ReadsAListHoweverItWasSaved) {
  const std::string clean = "m,n,k,dtype,layout\n16,6144,4096,f16,rcr\n1..8192,64,32,bf16,rrr";
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& content : Texts{
           clean,
           "# " + clean,
           "```csv\n" + clean + "\n```\n",
           "#,m,n,k,dtype,layout\n1,16,6144,4096,f16 # so, rcr\n2,1..8192,64,32,bf16,rrr",
           utf16,
           "\xef\xbb\xbfm,n,k,dtype,layout\r\n16,6144,4096,f16,rcr\r\n1..8192,64,32,bf16,rrr\r\n",
           "m,n,k,dtype,layout\r16,6144,4096,f16,\r1..8192,64,32,bf16,rrr\r",
           "sep=;\nM;N;K;DType;Layout\n16,0;6144;4096;FP16;RCR\n;;;;\n1..8192;64;32;BF16;rrr\n",
           "layout\tdtype\tk\tn\tm\n\thalf\t4096\t6144\t16\nrrr\tbfloat16\t32\t64\t1..8192\n",
           "Our shapes, 2nd try\n\n# a note\n m , n , k , dtype , layout , who\n"
           "\"16\", \"6,144\" ,4.096E+03, torch.float16 ,rcr,\"two\nlines\"\n\n"
           "# it's \"odd\n1..8192,64.0,32,torch.bfloat16,rrr # last\n",
           "| m | n | k | dtype | layout |\n|--:|:-:|---| -- |:--|\n| 16 | 6144 | 4096 | f16 | |\n"
           "| 1..8192 | 64 | 32 | bf16 | rrr |\n",
           "m,n,k,dtype,layout,x,y\n16,6144,4096,f16,rcr,M,K\n1..8192,64,32,bf16,rrr,n,n",
           clean + "\n\xef\xbb\xbf" + clean,
       }) {
    EXPECT_EQ(problems_in(content), kTwo) << content;
  }
}

TEST(Csv, NamesTheLineAndTheCauseOfEveryFault) {
  EXPECT_EQ(
      fault_in("m,n,k,dtype,layout\n1,2,x,f16,rcr\n\n1,2,3,,rcr\n1,2,4.096,f16\n1,2,3,f16,rcr,9\n"),
      "in:2: k: 'x' is not a whole number\n"
      "in:4: dtype is missing; --dtype supplies it\n"
      "in:5: k: '4.096' is ambiguous; write a whole number in digits alone\n"
      "in:6: the row has 6 cells but the header has 5; put quotes around a cell with a comma");
  EXPECT_THAT(fault_in("m,n,k,dtype\n-1,2,3,f16"), HasSubstr("in:2: m is -1"));
  EXPECT_THAT(fault_in("m,n,k,dtype\n1,2,3,f17"), HasSubstr("in:2: dtype: 'f17' is not a type"));
  EXPECT_THAT(fault_in("m,n,k,dtype\n9..1,2,3,f16"), HasSubstr("in:2: the range of m"));
  EXPECT_THAT(fault_in("m,n,k,dtype\n1,2,3,\"f16\n\n"), HasSubstr("in:2: a quotation mark"));
  EXPECT_THAT(fault_in("m,n,k,K\n"), HasSubstr("in:1: there are two columns for k"));
  EXPECT_THAT(fault_in("16,6144,4096,f16\n"), HasSubstr("in:1: there is no header"));
  EXPECT_THAT(fault_in("m,n,k,dtype\n#REF!,2,3,f16"), HasSubstr("in:2: m: '#REF!'"));
}

TEST(Csv, TakesFromTheCommandLineOnlyWhatItLeavesOut) {
  EXPECT_EQ(problems_in("m,n,k,dtype,layout\n16,6144,4096,f16,rcr\n,64,32,,rrr",
                        with({{"dtype", "bf16"}, {"m", "1..8192"}})),
            kTwo);
}

TEST(Csv, KeepsLabelsAndMentionsWhatItIgnores) {
  const ProblemList list = read_text("label,m,n,k,dtype,layuot\n\"a, b\",1,2,3,f16,rrr\n");
  EXPECT_EQ(list.problems.at(0).label, "a, b");
  EXPECT_EQ(list.problems.at(0).origin, "in:2");
  EXPECT_THAT(list.remarks, ElementsAre(HasSubstr("'layuot' is no field")));
}

TEST(Csv, LeavesOutARowOfTotals) {
  const ProblemList list =
      read_text("label,m,n,k,dtype\ntotal,1,2,3,f16\nTotal,1,2,3,\n", with({{"dtype", "f32"}}));
  EXPECT_THAT(texts_of(list), ElementsAre("m=1; n=2; k=3; dtype=f16; layout=rcr"));
  EXPECT_EQ(list.skipped.at("a row of totals").origin, "in:3");
}

TEST(Csv, ReadsEachOfAitersHeaders) {
  EXPECT_THAT(problems_in("B,M,N,K\n4, 16, 1536, 7168\n", with({{"dtype", "bf16"}})),
              ElementsAre("m=16; n=1536; k=7168; dtype=bf16; layout=rcr; batch=4"));
  EXPECT_THAT(problems_in("M,N,K,q_dtype_w\n16,1536,7168,torch.int8\n"),
              ElementsAre("m=16; n=1536; k=7168; dtype=i8; layout=rcr; out_dtype=bf16; "
                          "a_scale=channel; b_scale=channel"));
  EXPECT_THAT(
      problems_in("gfx,cu_num,M,N,K,bias,dtype,outdtype,scaleAB,bpreshuffle,us\n"
                  "gfx942,304,1,8,16,True,torch.float8_e4m3fnuz,torch.float16,True,False,3.5"),
      ElementsAre("m=1; n=8; k=16; dtype=f8e4m3fnuz; layout=rcr; out_dtype=f16; "
                  "epilogue=acc + bias[n]; a_scale=tensor; b_scale=tensor"));
  EXPECT_TRUE(problems_in("M,N,K").empty());
}

TEST(Csv, TakesAitersScalesFromTheFilesName) {
  const std::string typed = "M,N,K,q_dtype_w,us\n2,256,128,torch.float8_e4m3fnuz,3\n";
  const std::string bare = "M,N,K\n2,256,128\n";
  const ReadOptions fp8 = with({{"dtype", "fp8"}});
  const std::string problem = "m=2; n=256; k=128; dtype=f8e4m3fnuz; layout=rcr; out_dtype=bf16";
  const Texts blocks = {problem + "; a_scale=group:128; b_scale=block:128"};
  const Texts channels = {problem + "; a_scale=channel; b_scale=channel"};
  EXPECT_EQ(texts_of(read_text(typed, {}, "x/my_a8w8_BlockScale_gemm.csv")), blocks);
  EXPECT_EQ(texts_of(read_text(bare, fp8, "blockscale.csv")), blocks);
  EXPECT_EQ(texts_of(read_text(typed, {}, "blockscale/a8w8_gemm.csv")), channels);
  EXPECT_EQ(texts_of(read_text(bare, fp8, "a8w8_gemm.csv")), channels);
  EXPECT_THAT(read_text(typed, {}, "a8w8_gemm.csv").remarks, ElementsAre());
  EXPECT_THAT(read_text(typed).remarks, ElementsAre(HasSubstr("--b-scale block:128")));
  EXPECT_THAT(texts_of(read_text("m,n,k,dtype\n2,256,128,fp8", {}, "blockscale.csv")),
              ElementsAre(problem));
  EXPECT_THAT(
      texts_of(read_text(bare, {}, "a4w4_blockscale.csv")),
      ElementsAre(testing::AllOf(HasSubstr("dtype=f4e2m1"), HasSubstr("a_scale=group:32:f8e8m0"))));
  EXPECT_EQ(read_text(bare, fp8, "a8w4.csv").skipped.count("AITER's a8w4 products (MX)"), 1U);
}

TEST(Csv, ReadsAitersExpertLayersAsTwoGroupedProducts) {
  const std::string header =
      "cu_num,token,model_dim,inter_dim,expert,topk,dtype,q_dtype_a,q_dtype_w,q_type,use_g1u1,us\n";
  const auto read = [&](const std::string& types) {
    return problems_in(header + "304,10,384,128,6,3,torch.float16," + types + ",12.5");
  };
  EXPECT_THAT(read("torch.float16,torch.float16,QuantType.No,1"),
              ElementsAre("m=30; n=256; k=384; dtype=f16; layout=rcr; groups=6",
                          "m=30; n=384; k=128; dtype=f16; layout=rcr; groups=6"));
  // pandas writes a column that has gaps as floats.
  for (const char* flag : {"0", "1"}) {
    const std::string types = std::string("torch.float16,torch.float16,QuantType.No,") + flag;
    EXPECT_EQ(read(types + ".0"), read(types));
  }
  EXPECT_EQ(read("torch.int8,torch.int8,QuantType.per_Token,0").front(),
            "m=30; n=128; k=384; dtype=i8; layout=rcr; out_dtype=f16; a_scale=channel; "
            "b_scale=channel; groups=6");
  EXPECT_THAT(read("torch.float8_e4m3fnuz,torch.float8_e4m3fnuz,QuantType.per_1x128,1").back(),
              HasSubstr("a_scale=group:128; b_scale=block:128"));
  EXPECT_THAT(read("torch.float16,torch.float4_e2m1fn_x2,QuantType.per_1x32,1").back(),
              HasSubstr("b_dtype=f4e2m1; b_scale=group:32:f8e8m0"));
  EXPECT_THAT(left_out(header + "304,10,384,128,6,3,half,int8,int8,QuantType.per_7,1,1"),
              HasSubstr("per_7"));
}

TEST(Csv, TakesATableWithTransposesForColumnMajor) {
  EXPECT_THAT(problems_in("transA,transB,M,N,K,lda,ldb,ldc,us\nT,N,6144,16,4096,4096,4096,6144,9.5",
                          with({{"dtype", "f16"}})),
              ElementsAre(kTwo[0]));
}

TEST(Json, ReadsListsInEveryForm) {
  const std::string first =
      R"({"m": 16, "N": 6144.0, "k": "4096", "dtype": "fp16", "batch": null})";
  const std::string second =
      R"({"m": "1..8192", "n": 64, "k": 32, "dtype": "bf16", "layout": "rrr"})";
  for (const std::string& content : Texts{
           "{\"problems\": [" + first + "," + second + "]}\n",
           "\xef\xbb\xbf// ours\r\n{\"about\": {\"x\": [1]},\r\n\"problems\": [" + first + ",\r\n" +
               second + "]}",
           "```json\n[" + first + ",\n" + second + "]\n```\n",
           "```json\n" + first + "\n" + second + "\n```\n",
           "# recorded\n" + first + "\n" + second,
           "[\n" + first + ",\n" + second + "]",
           first + "\n" + second + "\n" + first + "\n",
       }) {
    EXPECT_EQ(problems_in(content), kTwo) << content;
  }
  EXPECT_THAT(problems_in(first + "\n"), ElementsAre(kTwo[0]));
}

TEST(Json, TakesTheNumbersThatOnlyPythonWrites) {
  const ProblemList list = read_text(R"([{"m": 1, "n": 2, "k": 3, "dtype": "f16",
      "x": [NaN, -Infinity, Infinity], "label": "\"NaN\\"}])");
  EXPECT_EQ(list.problems.at(0).label, "\"NaN\\");
  EXPECT_THAT(fault_in("[\n"
                       R"({"m": Infinity, "n": 2, "k": 3, "dtype": "f16"}])"),
              HasSubstr("in:2: m: 'Infinity'"));
}

TEST(Json, NamesTheLineAndTheCause) {
  EXPECT_THAT(fault_in("{\"problems\": [\n\n{\"m\": 1,\n\"n\": 2}]}"),
              HasSubstr("in:3: k is missing"));
  EXPECT_THAT(fault_in("{\"problems\": [\n{\"m\": 1,,}]}"), HasSubstr("in:2: this is not JSON"));
  EXPECT_THAT(fault_in("[{\"m\": [1, 8]}]"), HasSubstr("a range is written"));
  EXPECT_THAT(fault_in(R"([{"m": 1, "m": 2, "n": 1, "k": 1, "dtype": "f16"}])"),
              HasSubstr("twice"));
  EXPECT_THAT(fault_in("{\"problems\": [7]}"), HasSubstr("must be an object"));
  EXPECT_THAT(fault_in("{\"shapes\": []}"), HasSubstr("neither an array \"problems\""));
}

TEST(Record, SurvivesAWriterThatWasKilledAnywhere) {
  const std::string line =
      R"({"m": "16", "n": "6144", "k": "4096", "dtype": "f16", "layout": "rcr"})";
  for (std::size_t kept = 1; kept < line.size(); ++kept) {
    const std::string cut = line.substr(0, kept);
    for (const std::string& content :
         Texts{cut + "\n" + line + "\n", line + "\n" + cut, cut + line + "\n" + line + "\n"}) {
      EXPECT_THAT(problems_in(content), ElementsAre(kTwo[0])) << content;
      EXPECT_EQ(read_text(content).skipped.at("a record that was cut short").calls, 1);
    }
  }
}

TEST(Record, HoldsEveryOperationAmongAnApplicationsOwnJson) {
  const std::string softmax = R"({"op": "softmax", "m": "4", "n": "9", "dtype": "f32"})";
  const std::string conv =
      R"({"dtype":"f16","op":"conv","in_channels":8,"out_channels":8,"size":"9x9","kernel":3})";
  const std::string others = conv + "\n" + R"({"op": "query", "rows": 3})" + "\n";
  EXPECT_EQ(read_text(softmax + "\n" + others).problems.size(), 2U);
  for (std::size_t kept = 1; kept < softmax.size(); ++kept) {
    const ProblemList list = read_text(others + softmax.substr(0, kept));
    EXPECT_EQ(list.problems.size(), 1U);
    EXPECT_EQ(list.skipped.at("a record that was cut short").calls, 1);
  }
}

TEST(Limits, AreStated) {
  EXPECT_THAT(fault_in("{\"x\":" + std::string(100, '[')),
              HasSubstr("deeper than the limit of 32"));
  EXPECT_THAT(fault_in("\n" + std::string(2 << 20, 'x')), HasSubstr("in:2: the line is longer"));
  EXPECT_THAT(fault_in("m,n,k,dtype\n1..99999999999,1,1,f16"), HasSubstr("2147483647"));
  EXPECT_THAT(fault_in("m,n,k" + std::string(2000, ',')), HasSubstr("1024 columns"));
}

TEST(Lines, AreCountedAcrossBlocks) {
  std::string content = "m,n,k,dtype\r\n";
  for (int i = 0; i < 20000; ++i) content += "1,2,3,f16\r\n";
  EXPECT_THAT(fault_in(content + "1,2\r\n"), HasSubstr("in:20002: k is missing"));
}

}  // namespace
}  // namespace ck_jit::tools
