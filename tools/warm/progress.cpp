#include "tools/warm/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "src/options.hpp"
#include "tools/cli/report.hpp"

namespace ck_jit::tools {

Progress::Progress(std::size_t total)
    : total_(total),
      visible_(total > 0 && isatty(STDERR_FILENO) != 0 && runtime::environment("TERM") != "dumb") {
  draw();
}

Progress::~Progress() { erase(); }

void Progress::erase() const {
  if (visible_) std::fputs("\r\x1b[K", stderr);
}

void Progress::advance() {
  const std::lock_guard lock(mutex_);
  ++done_;
}

void Progress::draw() {
  if (!visible_) return;
  constexpr std::size_t kWidth = 30;
  const std::lock_guard lock(mutex_);
  std::string line = fmt::format("[{:<{}}] {}/{} kernels",
                                 std::string(kWidth * done_ / total_, '#'), kWidth, done_, total_);
  if (done_ > 0) {
    const auto left = (std::chrono::steady_clock::now() - start_) / done_ * (total_ - done_);
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(left).count();
    line += fmt::format(", {}:{:02} left", seconds / 60, seconds % 60);
  }
  // A line that wrapped could not be drawn over.
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line = line.substr(0, size.ws_col - 1);
  }
  std::fprintf(stderr, "\r%s\x1b[K", line.c_str());
}

void Progress::say(const std::string& line) {
  const std::lock_guard lock(mutex_);
  erase();
  note("{}", line);
}

}  // namespace ck_jit::tools
