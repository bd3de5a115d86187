#include "cli/top_terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <string>
#include <string_view>
#include <tuple>

#include "base/text.h"

namespace drover::cli {
namespace {

constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l";  // the alternate screen, with no cursor
constexpr std::string_view kLeave = "\x1b[m\x1b[?25h\x1b[?1049l";
constexpr std::array<std::string_view, 3> kStyles{"", "\x1b[7m", "\x1b[1;31m"};  // by Line::Style
constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr ScreenSize kAssumedSize{80, 24};

termios earlier_mode;

void restore() {
  std::ignore = write(STDOUT_FILENO, kLeave.data(), kLeave.size());
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &earlier_mode);
}

/// Ends the process from the handler, so that Ctrl-C also works while the server does not answer.
void restore_and_exit(int signal) {
  restore();
  _exit(128 + signal);
}

}  // namespace

bool Terminal::available() { return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0; }

Terminal::Terminal() {
  tcgetattr(STDIN_FILENO, &earlier_mode);
  for (const int signal : kEndingSignals) std::signal(signal, restore_and_exit);

  // A resize may interrupt `wait` and nothing else.
  sigset_t resize;
  sigemptyset(&resize);
  sigaddset(&resize, SIGWINCH);
  pthread_sigmask(SIG_BLOCK, &resize, &earlier_mask_);
  std::signal(SIGWINCH, [](int) {});

  auto mode = earlier_mode;
  mode.c_lflag &= ~(ICANON | ECHO);
  mode.c_cc[VMIN] = 1;
  mode.c_cc[VSUSP] = _POSIX_VDISABLE;  // Ctrl-Z would leave the shell on this screen
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  std::cout << kEnter << std::flush;
}

Terminal::~Terminal() {
  restore();
  for (const int signal : kEndingSignals) std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

ScreenSize Terminal::size() const {
  winsize window{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  return window.ws_col > 0 && window.ws_row > 0 ? ScreenSize{window.ws_col, window.ws_row} : kAssumedSize;
}

void Terminal::draw(const std::vector<Line>& lines) const {
  // One write, so that the terminal does not show the erased screen.
  std::string frame = "\x1b[H\x1b[J";
  for (const auto& line : lines) {
    if (&line != &lines.front()) frame += "\r\n";
    frame.append(kStyles.at(static_cast<std::size_t>(line.style))).append(line.text).append("\x1b[m");
  }
  std::ignore = write(STDOUT_FILENO, frame.data(), frame.size());
}

Terminal::Event Terminal::wait(Time deadline) const {
  const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
  const timespec timeout{left / 1s, left % 1s / 1ns};
  pollfd input{STDIN_FILENO, POLLIN, 0};
  const int ready = ppoll(&input, 1, &timeout, &earlier_mask_);
  if (ready <= 0) return ready == 0 ? Event::deadline : Event::redraw;
  char key = 0;
  return read(STDIN_FILENO, &key, 1) != 1 || lower(key) == 'q' ? Event::quit : Event::redraw;
}

}  // namespace drover::cli
