#include <nlohmann/json.hpp>

#include <cctype>
#include <istream>

#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxJsonBytes = std::size_t{256} << 20;
constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxKeptBytes = std::size_t{16} << 20;  // of one problem, or of a config

/// Turns the parser's events into scalars with dotted paths, and builds no tree.
class Walker : public Json::json_sax_t {
 public:
  bool null() override { return scalar(""); }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return scalar(std::to_string(value)); }
  bool number_float(double value, const std::string& /*text*/) override {
    return scalar(fmt::format("{}", value));
  }
  bool string(std::string& value) override { return scalar(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(false); }
  bool start_array(std::size_t /*size*/) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    levels_.back().key = name;
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    // The library's own words follow its error code and position.
    std::string_view what = error.what();
    if (const auto colon = what.find(": "); colon != std::string_view::npos)
      what.remove_prefix(colon + 2);
    return stop(fmt::format("this is not JSON: {}", what.substr(0, 200)));
  }

  const std::string& fault() const { return fault_; }
  /// The scalars that were found outside any item of a list of problems.
  codegen::Fields& values() { return values_; }
  bool found_list() const { return found_list_; }

  /// If set, these are called around each item of the top array, or of the top "problems".
  std::function<void()> on_item_start;
  std::function<void(const codegen::Fields&)> on_item;

 private:
  struct Level {
    bool array = false;
    std::size_t items = 0;
    std::string key;
  };

  bool stop(std::string fault) {
    fault_ = std::move(fault);
    return false;
  }

  void begin_value() {
    if (levels_.empty() || !levels_.back().array) return;
    levels_.back().key = std::to_string(levels_.back().items++);
  }

  bool in_item() const { return list_depth_ != 0 && levels_.size() > list_depth_; }
  bool between_items() const { return list_depth_ != 0 && levels_.size() == list_depth_; }

  bool scalar(const std::string& value) {
    begin_value();
    if (between_items()) return stop("a problem must be an object, such as {\"m\": 16, ...}");
    std::string path;
    for (std::size_t i = in_item() ? list_depth_ : 0; i < levels_.size(); ++i) {
      path += (path.empty() ? "" : ".") + levels_[i].key;
    }
    std::size_t& bytes = in_item() ? item_bytes_ : kept_bytes_;
    bytes += path.size() + value.size() + sizeof(codegen::Fields::value_type);
    if (bytes > kMaxKeptBytes) return stop("an object holds more than the limit of 16 MiB");
    (in_item() ? item_ : values_).emplace_back(std::move(path), value);
    return true;
  }

  bool open(bool array) {
    begin_value();
    if (levels_.size() == kMaxDepth) {
      return stop(fmt::format("the nesting is deeper than the limit of {}", kMaxDepth));
    }
    if (between_items()) {
      if (array) return scalar("");
      item_.clear(), item_bytes_ = 0;
      on_item_start();
    }
    const bool is_list =
        array && on_item && list_depth_ == 0 &&
        (levels_.empty() || (levels_.size() == 1 && key_named(levels_[0].key) == "problems"));
    levels_.push_back({array, 0, {}});
    if (is_list) list_depth_ = levels_.size(), found_list_ = true;
    return true;
  }

  bool close() {
    if (between_items()) list_depth_ = 0;
    const bool was_empty = levels_.back().key.empty();
    levels_.pop_back();
    // An empty object counts as null, so that its key is seen.
    if (was_empty && list_depth_ == 0 && !found_list_ && !levels_.empty() && !levels_.back().array)
      return scalar("");
    if (between_items()) on_item(item_);
    return true;
  }

  std::vector<Level> levels_;
  std::size_t list_depth_ = 0;  // 0 outside the list
  bool found_list_ = false;
  codegen::Fields values_, item_;
  std::size_t kept_bytes_ = 0, item_bytes_ = 0;
  std::string fault_;
};

void read_object(codegen::Fields values, Collector& collector) {
  for (auto& [key, value] : values) {
    const std::string outer = key_named(key.substr(0, key.find('.')));
    if (contains(key, ".") && is_field(outer)) {
      reject("{} must be a number or a string; a range is written \"1..8192\"", outer);
    }
    key = outer;
  }
  read_row(values, collector);
}

/// Puts quotes around the Infinity and NaN that Python writes, and JSON lacks. It reads no further
/// than the end of a line, so that the source's count of lines stays right.
class PythonJson : public std::streambuf {
 public:
  explicit PythonJson(std::streambuf& text) : text_(text) {}

 private:
  int_type underflow() override {
    constexpr std::size_t kPieceBytes = 4096;
    piece_.clear();
    for (int c = 0; c != '\n' && piece_.size() < kPieceBytes && (c = text_.sbumpc()) != EOF;) {
      if (!in_string_ && (c == 'N' || c == 'I' || (c == '-' && text_.sgetc() == 'I'))) {
        copy_word(static_cast<char>(c));
        continue;
      }
      piece_ += static_cast<char>(c);
      if (c == '\n' || (c == '"' && !escaped_)) in_string_ = c == '"' && !in_string_;
      escaped_ = c == '\\' && !escaped_;
    }
    if (starts_with(piece_, "```")) piece_ = "\n";  // the fence of a block pasted from Markdown
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_[0]);
  }

  void copy_word(char first) {
    std::string word(1, first);
    while (word.size() < sizeof("-Infinity") && std::isalpha(text_.sgetc()) != 0) {
      word += static_cast<char>(text_.sbumpc());
    }
    piece_ += is_one_of(word, {"NaN", "Infinity", "-Infinity"}) ? '"' + word + '"' : word;
  }

  std::streambuf& text_;
  std::string piece_;
  bool in_string_ = false, escaped_ = false;
};

/// Text and streams share one instance of the parser, which is slow to compile.
bool walk(std::streambuf& text, Walker& walker) {
  PythonJson json(text);
  std::istream stream(&json);
  return Json::sax_parse(stream, &walker, Json::input_format_t::json, true, true);
}

bool walk(std::string_view text, Walker& walker) {
  struct Buffer : std::streambuf {
    explicit Buffer(std::string& text) {
      setg(text.data(), text.data(), text.data() + text.size());
    }
  };
  std::string copy(text);
  Buffer buffer(copy);
  return walk(buffer, walker);
}

}  // namespace

bool is_json_document(std::string_view head) {
  head = trimmed(head);
  if (drop_suffix(head, "```")) head = trimmed(head);
  while ((starts_with(head, "//") || starts_with(head, "```")) && contains(head, "\n"))
    head = trimmed(head.substr(head.find('\n')));
  if (head.empty()) return false;
  const std::string_view second = trimmed(head.substr(1)).substr(0, 1);
  if (head[0] == '[') return is_one_of(second, {"{", "[", "]", "/", ""});
  if (head[0] != '{') return false;

  const std::string_view first_line = head.substr(0, head.find('\n'));
  const bool more_objects = starts_with(trimmed(head.substr(first_line.size())), "{\"");
  const bool opens_list = contains(lower_case(first_line), "\"problems\"");
  Walker walker;
  return first_line.size() == head.size() || opens_list ||
         !(more_objects || walk(first_line, walker));
}

std::optional<Config> read_json(TextSource& source, Collector& collector) {
  source.limit_to(kMaxJsonBytes);
  Walker walker;
  std::int64_t item_line = 0;
  walker.on_item_start = [&] { item_line = source.line_number(); };
  walker.on_item = [&](const codegen::Fields& item) {
    collector.at_line(item_line, [&] { read_object(item, collector); });
  };
  if (!walk(source, walker)) {
    collector.at_line(source.line_number(), [&] { reject("{}", walker.fault()); });
    return std::nullopt;
  }
  if (walker.found_list()) return std::nullopt;

  const codegen::Fields& values = walker.values();
  const auto has = [&](std::string_view key) { return find_value(values, key) != nullptr; };
  if (has("model_type") || has("architectures.0")) return Config(values.begin(), values.end());
  collector.at_line(1, [&] {
    if (!has("k") && !has("K") && !has("op")) {
      reject("this JSON has neither an array \"problems\" nor a model's \"model_type\"");
    }
    read_object(values, collector);
  });
  return std::nullopt;
}

Config read_config(TextSource& source) {
  source.limit_to(kMaxJsonBytes);
  Walker walker;
  if (!walk(source, walker))
    reject("{}:{}: {}", source.name(), source.line_number(), walker.fault());
  return {walker.values().begin(), walker.values().end()};
}

void read_record(std::string_view line, Collector& collector) {
  Walker whole;
  if (walk(line, whole)) return read_object(whole.values(), collector);
  // A writer that was killed leaves part of a record, to which the next one's may be joined.
  Walker last;
  if (walk(line.substr(std::min(line.rfind('{'), line.size())), last)) {
    read_object(last.values(), collector);
  } else if (line.back() == '}') {
    reject("{}", whole.fault());
  }
  throw ForeignCall{"a record that was cut short"};
}

}  // namespace ck_jit::tools
