#include "bindings/models/quantization.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

#include "bindings/models/float_formats.h"
#include "bindings/models/report.h"
#include "bindings/models/stored_constant.h"

namespace tenon::models {
namespace {

constexpr int64_t group_size = 32;
using Group = std::array<float, group_size>;

// The matrix is read in bands of about this many elements, which stay in the second-level cache.
constexpr int64_t band_elements = int64_t{1} << 17;

// The nearest levels, from -middle to middle - 1, to values times `factor`.
Group levels_of(const Group& values, float factor, float middle) {
  constexpr float shifter = 0x1.8p23F;  // adding it leaves no fraction
  Group levels;
  for (int64_t index = 0; index < group_size; ++index) {
    const float whole = (values[index] * factor + shifter) - shifter;
    levels[index] = std::min(std::max(whole, -middle), middle - 1);
  }
  return levels;
}

// In independent lanes, which a compiler may vectorise without reordering a sum.
float dot(const Group& left, const Group& right) {
  constexpr int64_t lanes = 8;
  std::array<float, lanes> sums{};
  for (int64_t first = 0; first < group_size; first += lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) {
      sums[lane] += left[first + lane] * right[first + lane];
    }
  }
  return ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

// The extreme value goes near the lowest level, as only that side has the full `middle` of them.
// With few levels, it matters where: each candidate gets its least-squares scale, and the best
// wins.
float choose_scale(const Group& values, float middle) {
  const float extreme = std::ranges::max(values, {}, [](float value) { return std::abs(value); });
  constexpr float negligible = 0x1p-30F;  // its scale would be 0 in f16
  constexpr float few_levels = 8;
  if (std::abs(extreme) < negligible || middle > few_levels) {
    return extreme / -middle;
  }
  float best_scale = 0;
  float best_fit = 0;
  for (const float shift : {0.0F, -0.9F, -0.6F, -0.3F, 0.3F, 0.6F, 0.9F}) {
    const Group levels = levels_of(values, -(middle + shift) / extreme, middle);
    const float overlap = dot(levels, values);
    const float scale = overlap / dot(levels, levels);
    if (scale * overlap > best_fit) {
      best_fit = scale * overlap;
      best_scale = scale;
    }
  }
  return best_scale;
}

// Both constants of one matrix. Mapping either computes both, unless they are at hand.
class Quantizer {
 public:
  enum Part : uint8_t { weights, scales };

  Quantizer(std::vector<StoredTensor> tensors, bool outputs_first, int64_t bits)
      : tensors_(std::move(tensors)),
        output_axis_(outputs_first ? 0 : 1),
        bits_(bits),
        inputs_(tensors_.front().shape[1 - output_axis_]),
        groups_((inputs_ + group_size - 1) / group_size) {
    for (const StoredTensor& tensor : tensors_) {
      outputs_ += tensor.shape[output_axis_];
    }
  }

  [[nodiscard]] tn_tensor_type type(Part part) const {
    return part == weights ? dense(TN_U8, {outputs_, groups_, group_bytes()})
                           : dense(TN_F16, {outputs_, groups_});
  }

  const void* map(Part part) {
    const std::scoped_lock lock(mutex_);
    if (results_[part] == nullptr) {
      Results made = quantize();
      results_[part] = std::move(made[part]);
      // The scales are small, and are wanted next.
      if (part == weights && results_[scales] == nullptr) {
        results_[scales] = std::move(made[scales]);
      }
    }
    ++users_[part];
    return results_[part]->data();
  }

  void unmap(Part part) {
    const std::scoped_lock lock(mutex_);
    if (--users_[part] == 0) {
      results_[part].reset();
    }
  }

 private:
  using Results = std::array<std::unique_ptr<Mapping>, 2>;

  [[nodiscard]] int64_t group_bytes() const { return group_size * bits_ / 8; }

  [[nodiscard]] Results quantize() const {
    Results made{std::make_unique<Mapping>(dense_size(type(weights))),
                 std::make_unique<Mapping>(dense_size(type(scales)))};
    int64_t first_output = 0;
    for (const StoredTensor& tensor : tensors_) {
      const int64_t width = tensor.shape[1];
      const int64_t band_rows =
          std::max<int64_t>(band_elements / width / group_size, 1) * group_size;
      std::vector<float> band;
      for (int64_t row = 0; row < tensor.shape[0]; row += band_rows) {
        band.resize(std::min(band_rows, tensor.shape[0] - row) * width);
        read_floats(tensor, row * width, TN_F32, band);
        quantize_band(tensor, band, row, first_output, made);
      }
      first_output += tensor.shape[output_axis_];
    }
    return made;
  }

  // `band` has whole rows of the tensor, from `first_row`.
  void quantize_band(const StoredTensor& tensor, std::span<const float> band, int64_t first_row,
                     int64_t first_output, const Results& made) const {
    const int64_t width = tensor.shape[1];
    const std::array<int64_t, 2> origin{first_row, 0};
    const std::array<int64_t, 2> sizes{std::ssize(band) / width, width};
    const std::array<int64_t, 2> strides{width, 1};
    const size_t input_axis = 1 - output_axis_;
    for (int64_t output = 0; output < sizes[output_axis_]; ++output) {
      for (int64_t input = 0; input < sizes[input_axis]; input += group_size) {
        Group values{};
        for (int64_t index = 0; index < std::min(group_size, sizes[input_axis] - input); ++index) {
          values[index] =
              band[output * strides[output_axis_] + (input + index) * strides[input_axis]];
        }
        const int64_t group = (first_output + origin[output_axis_] + output) * groups_ +
                              (origin[input_axis] + input) / group_size;
        store_group(tensor, values, group, made);
      }
    }
  }

  void store_group(const StoredTensor& tensor, const Group& values, int64_t group,
                   const Results& made) const {
    const auto middle = static_cast<float>(1 << (bits_ - 1));
    const uint16_t stored_scale = to_f16(choose_scale(values, middle));
    const float scale = from_f16(stored_scale);
    if (!std::isfinite(scale) || !std::isfinite(dot(values, values))) {
      fail(TN_ERROR_UNSUPPORTED,
           "tensor {} holds a value that is not finite, or is too large for a scale in f16; use "
           "bf16 or f32 weights",
           tensor.name);
    }
    reinterpret_cast<uint16_t*>(made[scales]->data())[group] = stored_scale;

    const Group levels = levels_of(values, scale == 0 ? 0 : 1 / scale, middle);
    std::array<uint8_t, group_size> bytes;
    for (int64_t index = 0; index < group_size; ++index) {
      bytes[index] = static_cast<uint8_t>(levels[index] + middle);
    }
    for (int64_t index = 0; bits_ == 4 && index < group_size / 2; ++index) {
      bytes[index] = bytes[2 * index] | (bytes[2 * index + 1] << 4);
    }
    std::copy_n(bytes.begin(), group_bytes(), made[weights]->data() + group * group_bytes());
  }

  std::vector<StoredTensor> tensors_;
  size_t output_axis_;
  int64_t bits_;
  int64_t inputs_;
  int64_t groups_;
  int64_t outputs_ = 0;

  std::mutex mutex_;
  Results results_;
  std::array<uint64_t, 2> users_{};
};

class QuantizedBytes final : public ConstantSource {
 public:
  QuantizedBytes(std::shared_ptr<Quantizer> quantizer, Quantizer::Part part)
      : quantizer_(std::move(quantizer)), part_(part) {}

  const void* map() override { return quantizer_->map(part_); }
  void unmap(const void* /*data*/) noexcept override { quantizer_->unmap(part_); }

 private:
  std::shared_ptr<Quantizer> quantizer_;
  Quantizer::Part part_;
};

}  // namespace

QuantizedMatrix quantized_matrix(std::vector<StoredTensor> parts, bool outputs_first,
                                 int64_t bits) {
  const auto quantizer = std::make_shared<Quantizer>(std::move(parts), outputs_first, bits);
  const auto constant = [&](Quantizer::Part part) {
    return Constant(quantizer->type(part), std::make_unique<QuantizedBytes>(quantizer, part));
  };
  const uint64_t bytes = dense_size(quantizer->type(Quantizer::weights)) +
                         dense_size(quantizer->type(Quantizer::scales));
  return {constant(Quantizer::weights), constant(Quantizer::scales), static_cast<int64_t>(bytes)};
}

}  // namespace tenon::models
