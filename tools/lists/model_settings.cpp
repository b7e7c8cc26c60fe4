#include "codegen/common/errors.hpp"
#include "tools/lists/model.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {

using std::int64_t;

std::set<std::string> Settings::keys() const {
  std::set<std::string> keys;
  for (auto i = config_.lower_bound(prefix_); i != config_.end() && starts_with(i->first, prefix_);
       ++i) {
    keys.insert(
        i->first.substr(prefix_.size(), i->first.find('.', prefix_.size()) - prefix_.size()));
  }
  return keys;
}

Config Settings::copy() const {
  Config own;
  for (auto i = config_.lower_bound(prefix_); i != config_.end() && starts_with(i->first, prefix_);
       ++i) {
    own.emplace(i->first.substr(prefix_.size()), i->second);
  }
  return own;
}

std::vector<Settings> Settings::holders_of(const std::string& key) const {
  std::vector<Settings> holders;
  for (auto i = config_.lower_bound(prefix_); i != config_.end() && starts_with(i->first, prefix_);
       ++i) {
    std::string_view path = i->first;
    if (drop_suffix(path, "." + key)) holders.emplace_back(config_, std::string(path) + ".");
  }
  return holders;
}

std::vector<std::string> Settings::values() const {
  std::vector<std::string> values;
  for (auto i = config_.lower_bound(prefix_); i != config_.end() && starts_with(i->first, prefix_);
       ++i) {
    if (!i->second.empty()) values.push_back(i->second);
  }
  return values;
}

std::string Settings::text(const std::string& key) const {
  const auto found = config_.find(prefix_ + key);
  return found == config_.end() ? "" : found->second;
}

bool Settings::flag(const std::string& key, bool otherwise) const {
  return text(key).empty() ? otherwise : truth_value(prefix_ + key, text(key));
}

int64_t Settings::size(const std::string& key, std::optional<int64_t> otherwise) const {
  constexpr int64_t kLimit = 1 << 24;
  if (text(key).empty() && !otherwise) reject("{}{} is missing", prefix_, key);
  const int64_t value =
      text(key).empty() ? otherwise.value_or(0) : whole_number(prefix_ + key, text(key));
  if (value < 1 || value > kLimit) {
    reject("{}{} is {}; it must be from 1 to {}", prefix_, key, value, kLimit);
  }
  return value;
}

}  // namespace ck_jit::tools
