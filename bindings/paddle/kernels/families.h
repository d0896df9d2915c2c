// The families of kernels, one to a file. A rule takes the arguments of its kernel in Paddle.
#pragma once

#include "bindings/paddle/kernel.h"

namespace tenon::paddlepaddle {

void add_activations();
void add_arithmetic();
void add_comparisons();
void add_convolution();
void add_creation();
void add_functions();
void add_indexing();
void add_losses();
void add_movement();
void add_normalization();
void add_optimizers();
void add_pooling();
void add_products();
void add_random();
void add_reductions();
void add_resampling();
void add_sized_by_data();
void add_slicing();
void add_subscripts();

}  // namespace tenon::paddlepaddle
