// A plan, as a list of aclnn calls over the node's operands and temporaries in its workspace.
//
// An executor holds its addresses, serves one launch and belongs to one thread, so each launch
// prepares its own, as Huawei's PyTorch adapter does. Adding a call prepares one too, with no
// addresses: that gives its workspace, and lets the installed SDK decline what it cannot do.
#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "drivers/ascend/aclnn.h"
#include "drivers/ascend/device.h"
#include "drivers/ascend/value.h"

namespace tenon::ascend {

using Number = std::variant<int32_t, int64_t, double>;

// Turns one call's arguments into aclnn's, and owns the descriptors that this makes.
class Arguments {
 public:
  // Null while planning.
  explicit Arguments(const tn_driver_launch* launch) : launch_(launch) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  Tensor* operator()(const Value& value);
  const Scalar* operator()(Number number);
  const IntArray* operator()(const Sizes& integers);

  template <typename Plain>
    requires std::is_scalar_v<Plain>
  Plain operator()(Plain plain) {
    return plain;
  }

 private:
  DeviceAddress address_of(const Value& value) const;

  const tn_driver_launch* launch_;
  std::vector<const Tensor*> tensors_;
  std::vector<const Scalar*> scalars_;
  std::vector<const IntArray*> arrays_;
};

class Recipe final : public driver::VendorPlan {
 public:
  // A dense one.
  Value temporary(tn_dtype dtype, const Sizes& shape);

  // Give a Value for a tensor, a Number for a scalar and Sizes for a list.
  template <typename... Parameters, typename... Given>
  void add(aclnn::Operator<Parameters...> op, const Given&... given) {
    using Prepare = typename aclnn::Operator<Parameters...>::Prepare;
    std::string name = std::string(op.name) + "GetWorkspaceSize";
    const SharedLibrary& library = operator_library(name.c_str());
    auto* prepare = reinterpret_cast<Prepare*>(library.find(name.c_str()));
    auto* run = reinterpret_cast<aclnn::Run*>(library.find(op.name));
    add_call({op.name, std::move(name), run, [=](Arguments& convert, Prepared& out) {
                return prepare(convert(given)..., &out.workspace_size, &out.executor);
              }});
  }

  uint64_t workspace_size() const override { return temporaries_size_ + calls_workspace_size_; }
  // CANN promises it only for some operators, and only in a mode that the whole process shares.
  bool is_reproducible() const override { return false; }
  void enqueue(const tn_driver_launch& launch, driver::VendorStream& stream) const override;

 private:
  struct Prepared {
    uint64_t workspace_size = 0;
    Executor* executor = nullptr;
  };

  struct Call {
    const char* name;
    std::string prepare_name;
    aclnn::Run* run;
    std::function<Result(Arguments&, Prepared&)> prepare;
  };

  void add_call(Call call);
  static void run_with_own_workspace(const Call& call, Prepared prepared,
                                     driver::VendorStream& stream);

  std::vector<Call> calls_;
  uint64_t temporaries_size_ = 0;
  uint64_t calls_workspace_size_ = 0;  // they take turns with it
};

}  // namespace tenon::ascend
