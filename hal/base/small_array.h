// An array whose length is fixed when it is made, and which is on the heap only if that is large.
// A launch of one small operator would otherwise spend most of its time allocating.
#pragma once

#include <array>
#include <memory>
#include <span>

namespace tenon::hal {

template <typename T, size_t InlineCount = 8>
class SmallArray : public std::span<T> {
 public:
  // The items are default-initialised, which for plain structs leaves them unspecified.
  explicit SmallArray(size_t count)
      : heap_(count > InlineCount ? std::make_unique_for_overwrite<T[]>(count) : nullptr) {
    std::span<T>::operator=({heap_ == nullptr ? inline_.data() : heap_.get(), count});
  }
  SmallArray(const SmallArray&) = delete;
  SmallArray& operator=(const SmallArray&) = delete;

 private:
  std::array<T, InlineCount> inline_;
  std::unique_ptr<T[]> heap_;
};

}  // namespace tenon::hal
