#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::models {

// Pages of the address space: a read-only file, or scratch memory that goes back to the system when
// it is dropped, which a block from malloc need not.
class Mapping {
 public:
  explicit Mapping(const std::string& path);
  explicit Mapping(uint64_t scratch_size);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::string_view bytes() const { return {data_, size_}; }

  // Takes a part of a file out of the resident set. It stays readable, also by other threads.
  // Scratch memory is left as it is.
  void evict(std::string_view part) const noexcept;

 private:
  char* data_ = nullptr;
  uint64_t size_ = 0;
  bool is_file_ = false;
};

}  // namespace tenon::models
