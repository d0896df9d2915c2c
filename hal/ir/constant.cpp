#include "hal/ir/constant.h"

#include <cstring>

#include "hal/base/dtype.h"
#include "hal/base/error.h"

namespace tenon::hal {

Constant::Constant(TensorType type, const tn_constant_source& source)
    : Object(object_kind), type_(std::move(type)), source_(source) {
  check_type(type_);
  const auto size = static_cast<size_t>(byte_count());
  if (source.data != nullptr && source.map != nullptr) {
    invalid("the source has both data and a map function");
  }
  if (source.map == nullptr && size != 0) {
    if (source.data == nullptr) {
      invalid("the source has neither data nor a map function");
    }
    owned_.resize((size + sizeof(CacheLine) - 1) / sizeof(CacheLine));
    std::memcpy(owned_.data(), source.data, size);
  }
}

Constant::Constant(TensorType type, Constant& origin, std::string recipe, int depth,
                   Computation compute)
    : Object(object_kind),
      type_(std::move(type)),
      origin_(origin),
      recipe_(std::move(recipe)),
      depth_(depth),
      compute_(std::move(compute)) {}

Constant::~Constant() {
  if (origin_) {
    const std::lock_guard lock(origin_->derived_mutex_);
    const auto entry = origin_->derived_.find(recipe_);
    if (entry != origin_->derived_.end() && entry->second == this) {
      origin_->derived_.erase(entry);
    }
  }
  if (source_.release != nullptr) {
    source_.release(source_.user);
  }
}

Ref<Constant> Constant::copy_of(TensorType type, const std::byte* elements) {
  return make_ref<Constant>(std::move(type),
                            tn_constant_source{sizeof(tn_constant_source), elements});
}

Ref<Constant> Constant::literal(tn_dtype dtype, double value) {
  return copy_of({dtype}, encode_element(dtype, value).data());
}

Ref<Constant> Constant::derive(const std::string& recipe, const TensorType& type, int depth,
                               Computation compute) {
  const std::lock_guard lock(derived_mutex_);
  Constant*& entry = derived_[recipe];
  if (entry == nullptr || !entry->try_retain()) {
    entry = new Constant(type, *this, recipe, depth, std::move(compute));
  }
  return Ref<Constant>::adopt(entry);
}

std::shared_ptr<const std::byte> Constant::map() {
  if (compute_) {
    return compute_();
  }
  const void* data = owned_.data();
  if (source_.map != nullptr) {
    call_foreign([&] { return source_.map(source_.user, &data); });
  }
  std::shared_ptr<const std::byte> mapping(
      static_cast<const std::byte*>(data), [self = Ref(*this)](const std::byte* mapped) {
        if (self->source_.map != nullptr && self->source_.unmap != nullptr) {
          self->source_.unmap(self->source_.user, mapped);
        }
      });
  if (data == nullptr || reinterpret_cast<uintptr_t>(data) % element_size(type_.dtype) != 0) {
    invalid("the bytes of a constant {} are null or not aligned to its elements", type_.text());
  }
  return mapping;
}

std::shared_ptr<Block> Constant::device_copy(const std::string& key,
                                             const std::function<std::shared_ptr<Block>()>& make) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Block> block = device_copies_[key].lock();
  if (block == nullptr) {
    std::erase_if(device_copies_, [](const auto& entry) { return entry.second.expired(); });
    block = make();
    device_copies_[key] = block;
  }
  return block;
}

}  // namespace tenon::hal
