#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace drover {

/// A FIFO that allocates nothing until it is used, and nothing once it has grown. `std::deque` does both.
template <class T>
class Ring {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) { return items_[(head_ + index) & mask_]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }

  void push(T item) {
    if (size_ == items_.size()) grow();
    (*this)[size_++] = std::move(item);
  }
  T pop() {
    T item = std::move(front());
    ++head_;
    --size_;
    return item;
  }

 private:
  void grow() {
    std::vector<T> larger(std::max<std::size_t>(4, size_ * 2));
    for (std::size_t i = 0; i < size_; ++i) larger[i] = std::move((*this)[i]);
    items_ = std::move(larger);
    head_ = 0;
    mask_ = items_.size() - 1;
  }

  std::vector<T> items_;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  std::size_t mask_ = 0;
};

}  // namespace drover
