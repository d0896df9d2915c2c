#include "bindings/models/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "bindings/models/report.h"

namespace tenon::models {
namespace {

// A fault maps its neighbours too, up to a huge page, so eviction works in those.
constexpr uint64_t eviction_granule = uint64_t{2} << 20;

[[noreturn]] void fail_to_read(const std::string& path, int code) {
  fail(code == ENOMEM ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_NOT_FOUND, "cannot read {}: {}", path,
       std::generic_category().message(code));
}

class Descriptor {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  explicit Descriptor(const std::string& path)
      : number_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (number_ < 0) {
      fail_to_read(path, errno);
    }
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace

Mapping::Mapping(const std::string& path) : is_file_(true) {
  const Descriptor file(path);
  struct stat status{};
  if (fstat(file.number(), &status) != 0) {
    fail_to_read(path, errno);
  }
  if (!S_ISREG(status.st_mode)) {
    fail(TN_ERROR_INVALID_DATA, "{} is not a regular file", path);
  }
  size_ = static_cast<uint64_t>(status.st_size);
  if (size_ == 0) {
    return;
  }
  void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (address == MAP_FAILED) {
    fail_to_read(path, errno);
  }
  data_ = static_cast<char*>(address);
}

Mapping::Mapping(uint64_t scratch_size) : size_(scratch_size) {
  void* address = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) {
    fail(TN_ERROR_OUT_OF_MEMORY, "the host has no room for {} bytes of weights", size_);
  }
  data_ = static_cast<char*>(address);
  madvise(data_, size_, MADV_HUGEPAGE);  // only a hint, which saves page faults
}

Mapping::~Mapping() {
  if (data_ != nullptr) {
    munmap(data_, size_);
  }
}

void Mapping::evict(std::string_view part) const noexcept {
  if (!is_file_) {
    return;
  }
  const auto offset = static_cast<uint64_t>(part.data() - data_);
  const uint64_t begin = offset / eviction_granule * eviction_granule;
  const uint64_t end = (offset + part.size() + eviction_granule - 1) / eviction_granule;
  madvise(data_ + begin, std::min(end * eviction_granule, size_) - begin, MADV_DONTNEED);
}

}  // namespace tenon::models
