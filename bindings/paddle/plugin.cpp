// What Paddle calls when it loads the plug-in.
#include "bindings/paddle/devices.h"
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/memory.h"

namespace tenon::paddlepaddle {
namespace {

void add_kernels() {
  add_activations();
  add_arithmetic();
  add_comparisons();
  add_convolution();
  add_creation();
  add_functions();
  add_indexing();
  add_losses();
  add_movement();
  add_normalization();
  add_optimizers();
  add_pooling();
  add_products();
  add_random();
  add_reductions();
  add_resampling();
  add_sized_by_data();
  add_slicing();
  add_subscripts();
}

}  // namespace
}  // namespace tenon::paddlepaddle

// NOLINTNEXTLINE(readability-identifier-naming)
TN_EXPORT void InitPlugin(CustomRuntimeParams* plugin) {
  namespace ours = tenon::paddlepaddle;
  // Left as it is, the version makes Paddle refuse the plug-in.
  if (plugin->size != sizeof(*plugin) || plugin->interface->size != sizeof(C_DeviceInterface)) {
    return;
  }
  plugin->version = {PADDLE_CUSTOM_RUNTIME_MAJOR_VERSION, PADDLE_CUSTOM_RUNTIME_MINOR_VERSION,
                     PADDLE_CUSTOM_RUNTIME_PATCH_VERSION};
  plugin->device_type = const_cast<char*>(ours::device_type);
  plugin->sub_device_type = const_cast<char*>(ours::device_type);
  ours::provide_devices(*plugin->interface);
  ours::provide_memory(*plugin->interface);
  ours::add_kernels();
}
