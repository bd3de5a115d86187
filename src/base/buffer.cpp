#include "base/buffer.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace drover {
namespace {
std::atomic<std::size_t> total{0};
}

std::size_t Buffer::allocated() { return total.load(std::memory_order_relaxed); }

void Buffer::grow(std::size_t least) {
  // Moving no more than was consumed keeps the cost per byte constant.
  if (begin_ > 0 && begin_ >= size()) {
    std::memmove(data_, data_ + begin_, size());
    end_ -= std::exchange(begin_, 0);
    if (capacity_ - end_ >= least) return;
  }
  constexpr std::size_t kLarge = std::size_t{1} << 20;
  const std::size_t capacity = std::max(end_ + least, capacity_ < kLarge ? capacity_ * 2 : capacity_ + capacity_ / 4);
  void* data = std::realloc(data_, capacity);
  if (data == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(data);
  total.fetch_add(capacity - std::exchange(capacity_, capacity), std::memory_order_relaxed);
}

void Buffer::release() {
  std::free(std::exchange(data_, nullptr));
  total.fetch_sub(std::exchange(capacity_, 0), std::memory_order_relaxed);
  begin_ = end_ = 0;
}

}  // namespace drover
