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

  static Ref<Constant> copy_of(TensorType type, const std::byte* elements);
  // A tensor of rank 0, with the values that encode_element takes.
  static Ref<Constant> literal(tn_dtype dtype, double value);

  // Gives the bytes of a derived constant, which live as long as the result.
  using Computation = std::function<std::shared_ptr<const std::byte>()>;

  // A constant that is computed from this one, and perhaps others, each time it is mapped. While it
  // lives, the same `recipe` gives it again, so every graph shares its copies on devices.
  Ref<Constant> derive(const std::string& recipe, const TensorType& type, int depth,
                       Computation compute);
  // How many computations deep mapping it goes.
  int depth() const { return depth_; }

  uint64_t id() const { return id_; }
  const TensorType& type() const { return type_; }
  int64_t byte_count() const { return type_.byte_count().value(); }

  // The bytes, readable until the result is dropped. It retains the constant.
  std::shared_ptr<const std::byte> map();

  // The device copy that `key` names, made now unless some operator still holds it.
  std::shared_ptr<Block> device_copy(const std::string& key,
                                     const std::function<std::shared_ptr<Block>()>& make);

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  Constant(TensorType type, Constant& origin, std::string recipe, int depth, Computation compute);

  uint64_t id_ = unique_id();
  TensorType type_;
  tn_constant_source source_{};
  std::vector<CacheLine> owned_;

  Ref<Constant> origin_;  // these four are for a derived one
  std::string recipe_;
  int depth_ = 0;
  Computation compute_;

  std::mutex derived_mutex_;
  std::map<std::string, Constant*> derived_;  // each removes itself

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Block>> device_copies_;
};

}  // namespace tenon::hal
