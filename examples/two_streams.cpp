// One stream squares some numbers, and another adds to the squares once an event says that they are
// ready.
#include <cstdio>
#include <cstdlib>
#include <tenon/tenon.hpp>
#include <vector>

int main() try {
  const tenon::Device device(tenon::Runtime::create());
  const tenon::Stream producer(device, {{"asynchronous", true}});
  const tenon::Stream consumer(device, {{"asynchronous", true}});
  const tenon::Event squared(device);

  const tn_tensor_type type = tenon::dense(TN_F32, {4});
  const tenon::Operator multiply(device, {"mul", {type, type}});
  const tenon::Operator add(device, {"add", {type, type}});
  const tenon::Memory numbers(device, tenon::dense_size(type));
  const tenon::Memory squares(device, tenon::dense_size(type));
  const tenon::Memory sums(device, tenon::dense_size(type));

  producer.write(numbers, std::vector<float>{1, 2, 3, 4});
  multiply.launch(producer, {numbers, numbers}, {squares});
  producer.record(squared);

  consumer.wait(squared);
  add.launch(consumer, {squares, numbers}, {sums});

  // Only the read makes the host wait.
  for (const float sum : consumer.read<float>(sums)) {
    std::printf("%g\n", sum);
  }
  return EXIT_SUCCESS;
} catch (const tenon::Error& error) {
  std::fprintf(stderr, "%s: %s\n", tn_status_name(error.status()), error.what());
  return EXIT_FAILURE;
}
