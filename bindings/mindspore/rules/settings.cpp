#include "bindings/mindspore/rules/settings.h"

#include <string>

namespace tenon::mindspore_plugin {
namespace {

// These have MindSpore's numbers.
enum class PadMode : uint8_t { pad, same, valid };
constexpr int64_t format_nchw = 0;
constexpr int64_t format_ncdhw = 14;

PadMode pad_mode_of(const Value& mode) {
  if (mode.kind() == TN_VALUE_INTEGER) {
    return static_cast<PadMode>(mode.integer());
  }
  const std::string name = mode.text();
  if (name == "same" || name == "SAME") {
    return PadMode::same;
  }
  if (name == "valid" || name == "VALID") {
    return PadMode::valid;
  }
  if (name == "pad" || name == "PAD" || name == "CALCULATED") {
    return PadMode::pad;
  }
  decline("its pad_mode is " + name);
}

}  // namespace

void require_channels_first(const Value& format) {
  const bool is_first = format.kind() == TN_VALUE_TEXT
                            ? format.text().starts_with("NC")
                            : format.integer() == format_nchw || format.integer() == format_ncdhw;
  if (!is_first) {
    decline("its channels are not the second dimension");
  }
}

Dims spatial(const Dims& given, int64_t count) {
  if (given.size() == 1) {
    return Dims(count, given.front());
  }
  if (std::ssize(given) < count) {
    decline("a setting of its windows has too few entries");
  }
  return {given.end() - count, given.end()};
}

adapter::Windows padded_windows(const Dims& kernel, const Dims& strides, const Dims& dilations,
                                const Dims& pads) {
  const int64_t count = std::ssize(kernel);
  return {kernel, spatial(strides, count), spatial(dilations, count), spatial(pads, count),
          spatial(pads, count)};
}

adapter::Windows windows_by_mode(const Call& call, const Term& x, const Value& mode,
                                 const Dims& kernel, const Dims& strides, const Dims& dilations) {
  adapter::Windows windows = padded_windows(kernel, strides, dilations, {0});
  if (pad_mode_of(mode) == PadMode::same) {
    windows.pad_to_keep_size(x);
  } else if (pad_mode_of(mode) == PadMode::pad) {
    const Dims pairs = spatial(call.attribute("pad_list").integers(), 2 * std::ssize(kernel));
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      windows.pads_begin[axis] = pairs[2 * axis];
      windows.pads_end[axis] = pairs[2 * axis + 1];
    }
  }
  return windows;
}

}  // namespace tenon::mindspore_plugin
