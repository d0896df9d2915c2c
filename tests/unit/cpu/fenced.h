// For the tests of kernels: memory that ends where a read or a write would crash.
#pragma once

#include <doctest/doctest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "kernels/cpu/isa.h"
#include "tests/unit/cpu/seeded.h"

namespace tenon::cpu::testing {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr double epsilon = std::numeric_limits<float>::epsilon();

template <typename Element>
class Fenced {
 public:
  explicit Fenced(const std::vector<Element>& values) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t bytes = values.size() * sizeof(Element);
    const size_t usable = (bytes + page - 1) / page * page;
    void* start = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
    mapping_ = {static_cast<std::byte*>(start), usable + page};
    elements_ = {reinterpret_cast<Element*>(&mapping_[usable - bytes]), values.size()};
    std::ranges::copy(values, elements_.begin());
  }

  Fenced(int64_t count, Element value) : Fenced(std::vector<Element>(count, value)) {}
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(mapping_.data(), mapping_.size()); }

  Element* data() const { return elements_.data(); }
  Element& operator[](int64_t index) const { return elements_[index]; }

 private:
  std::span<std::byte> mapping_;
  std::span<Element> elements_;
};

// Calls body(kernels) for each build that this processor runs, naming it in any failure.
template <typename Body>
void for_each_isa(const Body& body) {
  for (const Kernels& kernels : runnable_kernels()) {
    INFO("isa ", std::string(kernels.isa));
    body(kernels);
  }
}

}  // namespace tenon::cpu::testing
