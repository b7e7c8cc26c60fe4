#include "tools/report/page.hpp"

#include <algorithm>
#include <map>

namespace ck_jit::tools {
namespace {

constexpr std::string_view kHead = R"(<meta charset="utf-8">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; width: 100% }
td, th { padding: .2em .6em; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
td:first-child, th:first-child { text-align: left; white-space: normal; width: 50% }
.ours { fill: #2a6fb0 } .peer { fill: #aaa } .fault { color: #b02a2a }
</style>
)";

std::string escaped(const Value& value) {
  std::string text;
  for (const char c : value.is_string() ? value.get<std::string>() : value.dump())
    text += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  return text;
}

double number(const Record& row, const char* key) {
  return row.contains(key) && row[key].is_number() ? row[key].get<double>() : 0;
}

std::string cell(double value, int decimals) {
  return value > 0 ? fmt::format("<td>{:.{}f}", value, decimals) : "<td>";
}

/// A row has the problem's fields between its label and its details.
std::string problem_of(const Record& row) {
  std::string text;
  for (const auto& [name, value] : row.items()) {
    if (name == "details") return text + (value.is_string() ? escaped(value) : "");
    if (name != "label" && !value.is_null()) text += fmt::format("{}={}; ", name, escaped(value));
  }
  return text;
}

std::string verification(const Value& rows) {
  std::map<std::string, std::pair<int, int>> counts;
  std::string faults,
      text = "<h2>Results beside float64</h2>\n<table><tr><th>Operation<th>Right<th>Wrong\n";
  for (const Record& row : rows) {
    auto& [right, wrong] = counts[row.value("op", "gemm")];
    ++(row["ok"] == true ? right : wrong);
    if (row["ok"] != true)
      faults += fmt::format("<p class=fault>{}<br>{}\n", problem_of(row), escaped(row["fault"]));
  }
  for (const auto& [name, count] : counts)
    text += fmt::format("<tr><td>{}<td>{}<td>{}\n", name, count.first, count.second);
  return text + "</table>\n" + faults;
}

/// The bars are in whichever of arithmetic and traffic bounds most of the rows.
std::string chart(const Value& label, const Value& results) {
  constexpr double kWidth = 220, kFlopPerByte = 50;
  std::vector<Record> rows;
  std::copy_if(results.begin(), results.end(), std::back_inserter(rows),
               [&](const Record& row) { return row["label"] == label["label"]; });
  const std::size_t bound = std::count_if(rows.begin(), rows.end(), [](const Record& row) {
    return 1e3 * number(row, "tflops") > kFlopPerByte * number(row, "gb_per_s");
  });
  const bool by_flop = 2 * bound > rows.size();
  const auto ours = [&](const Record& row) { return number(row, by_flop ? "tflops" : "gb_per_s"); };
  const auto peer = [&](const Record& row) {
    return number(row, "speedup") > 0 ? ours(row) / number(row, "speedup") : 0;
  };
  double longest = 1e-9;
  for (const Record& row : rows) longest = std::max({longest, ours(row), peer(row)});

  const double mean = number(label, "speedup");
  std::string text = fmt::format(
      "<h3>{}{}</h3>\n<table><tr><th>Problem<th>&micro;s<th>{}<th><th>Speedup\n",
      escaped(label["label"]), mean > 0 ? fmt::format(": {:.2f}x the vendor's", mean) : "",
      by_flop ? "TFLOP/s" : "GB/s");
  for (const Record& row : rows) {
    text += fmt::format(
        "<tr><td>{}{}{}{}<td><svg width={} height=16><rect class=ours width={:.0f} height=9 />"
        "<rect class=peer y=10 width={:.0f} height=6 /></svg>{}\n",
        problem_of(row), row["right"] == true ? "" : " <b class=fault>failed</b>",
        cell(number(row, "us"), 1), cell(ours(row), 1), kWidth, kWidth * ours(row) / longest,
        kWidth * peer(row) / longest, cell(number(row, "speedup"), 2));
  }
  return text + "</table>\n";
}

}  // namespace

std::string page_of(const Record& report) {
  const Record& device = report["device"];
  std::string text = fmt::format(
      "{}{}<h1>ck_jit {} on {}</h1>\n<p>{}, with {} compute units. Checks left undone: {}. "
      "Timings left undone: {}.\n",
      kPageStart, kHead, escaped(report["version"]), escaped(device["model"]),
      escaped(device["target"]), escaped(device["compute_units"]), escaped(report["unverified"]),
      escaped(report["unmeasured"]));
  if (!report["stopped_in"].is_null())
    text +=
        fmt::format("<p class=fault>The program stopped in: {}\n", escaped(report["stopped_in"]));
  text += verification(report["verified"]);
  text += "<h2>Speed</h2>\n<p>Longer is faster. Blue is ck_jit, untuned";
  text += report["peer"].is_null() ? ".\n"
                                   : fmt::format(", and grey is {}.\n", escaped(report["peer"]));
  for (const Record& label : report["labels"]) text += chart(label, report["results"]);
  return text;
}

}  // namespace ck_jit::tools
