// `matmul`, and `linear` without an activation, through cuBLASLt.
#pragma once

#include <tenon/driver.h>

#include <array>

namespace tenon::cuda {

// No activation is declared: cuBLASLt's GELU is an approximation, and its ReLU promises nothing
// about NaN.
inline constexpr std::array<tn_driver_operator, 2> operators{{
    {"matmul", "", 1, 2},
    {"linear", "", 1, 3},
}};

tn_status create_plan(tn_driver_device* device, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan);
void destroy_plan(tn_driver_device* device, tn_driver_plan* plan);
tn_status launch(tn_driver_device* device, tn_driver_stream* stream,
                 const tn_driver_launch* launch);

}  // namespace tenon::cuda
