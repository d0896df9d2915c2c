// tn_constant: an immutable tensor on the host, and the copies that devices hold of it.
#pragma once

#include <tenon/tenon.h>

#include <functional>
#include <map>
#include <mutex>

#include "hal/base/object.h"
#include "hal/ir/view.h"

namespace tenon::hal {

class Block;

class Constant final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::constant;

  Constant(TensorType type, const tn_constant_source& source);
  ~Constant() override;

  // A tensor of rank 0, with the values that encode_element takes.
  static Ref<Constant> literal(tn_dtype dtype, double value);

  const TensorType& type() const { return type_; }
  int64_t byte_count() const;

  // The bytes, readable until the result is dropped. It retains the constant.
  std::shared_ptr<const std::byte> map();

  // The device copy that `key` names, made now unless some operator still holds it.
  std::shared_ptr<Block> device_copy(const std::string& key,
                                     const std::function<std::shared_ptr<Block>()>& make);

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  TensorType type_;
  tn_constant_source source_;
  std::vector<CacheLine> owned_;

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Block>> device_copies_;
};

}  // namespace tenon::hal
