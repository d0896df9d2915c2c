// Plans for the operators of the chip's library, and their launches.
#pragma once

#include <tenon/driver.h>

namespace tenon::sim {

tn_status create_plan(tn_driver_device* handle, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan);
void destroy_plan(tn_driver_device* handle, tn_driver_plan* plan);
tn_status launch(tn_driver_device* handle, tn_driver_stream* stream,
                 const tn_driver_launch* launch);

}  // namespace tenon::sim
