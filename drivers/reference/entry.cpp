#include "drivers/common/errors.h"
#include "drivers/reference/driver.h"

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  tenon::driver::host = host;
  return tenon::driver::guarded([&] { *out_driver = &tenon::reference::driver_table(); });
}
