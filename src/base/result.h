#pragma once

#include <string>
#include <utility>
#include <variant>

namespace drover {

/// An expected failure. The reason may be logged and shown to clients, so it holds no secret and no value.
struct Failed {
  std::string reason;
};

template <class T>
class [[nodiscard]] Result {
 public:
  Result() : state_(Failed{}) {}
  Result(T value) : state_(std::move(value)) {}
  Result(Failed failure) : state_(std::move(failure)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Failed& failure() const { return std::get<1>(state_); }

 private:
  std::variant<T, Failed> state_;
};

struct Done {};
using Status = Result<Done>;

}  // namespace drover
