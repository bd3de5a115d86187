#pragma once

#include <memory>

namespace drover::sources {

template <auto release>
struct Releaser {
  void operator()(auto* pointer) const { release(pointer); }
};

/// Owns an object of a C library.
template <class T, auto release>
using Handle = std::unique_ptr<T, Releaser<release>>;

}  // namespace drover::sources
