// Random generators: the seed and the offset of Tenon's counter-based `random` operator. They live
// on the host, so seeding starts no driver.
#pragma once

#include <ATen/core/Generator.h>

#include <cstdint>

namespace tenon::pytorch {

at::Generator new_generator(c10::DeviceIndex device);
const at::Generator& default_generator(c10::DeviceIndex device);
// Also the default generators that are first used later.
void seed_default_generators(uint64_t seed);

struct RandomState {
  uint64_t seed;
  uint64_t offset;
};

// Takes this many blocks of four numbers from the generator.
RandomState reserve_random(at::Generator generator, uint64_t blocks);

}  // namespace tenon::pytorch
