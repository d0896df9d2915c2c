// Frequencies are worked out in f32, as transformers does: a position in the thousands magnifies
// their last bit, so a more exact value would agree with it less.
#include "bindings/models/rotary.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

namespace tenon::models {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

double positive(const Json& field) {
  if (field.number() <= 0) {
    field.reject("must be above 0");
  }
  return field.number();
}

double positive_or(const Json& field, double otherwise) {
  return field.present() ? positive(field) : otherwise;
}

// For fields where transformers takes 0 to mean the default.
double nonzero_or(const Json& field, double otherwise) {
  return field.present() && field.number() != 0 ? positive(field) : otherwise;
}

Json first_present(const Json& preferred, const Json& other) {
  return preferred.present() ? preferred : other;
}

void refuse_other_layouts(const Json& config, const Json& parameters) {
  const Json fraction =
      first_present(parameters["partial_rotary_factor"], config["partial_rotary_factor"]);
  if (fraction.present() && fraction.number() != 1) {
    fraction.refuse("this architecture rotates whole heads");
  }
  if (config["rope_interleaved"].present() && config["rope_interleaved"].flag()) {
    config["rope_interleaved"].refuse("this architecture pairs the two halves of a head");
  }
  for (const char* layer_type : {"full_attention", "sliding_attention"}) {
    if (parameters[layer_type].present()) {
      parameters[layer_type].refuse("every layer must have the same rotary positions");
    }
  }
}

// Slows the pairs that turn few times over the original context, keeps those that turn often, and
// blends in between.
void stretch_llama3(const Json& parameters, double original_context, Rotary& rotary) {
  const auto factor = static_cast<float>(positive(parameters["factor"]));
  const auto few_turns = static_cast<float>(positive(parameters["low_freq_factor"]));
  const auto many_turns = static_cast<float>(positive(parameters["high_freq_factor"]));
  if (many_turns < few_turns) {
    parameters["high_freq_factor"].reject("must not be below low_freq_factor");
  }
  for (float& frequency : rotary.frequencies) {
    const float wavelength = static_cast<float>(full_turn) / frequency;
    const float turns = static_cast<float>(original_context) / wavelength;
    if (turns <= few_turns) {
      frequency /= factor;
    } else if (turns < many_turns) {
      const float kept = (turns - few_turns) / (many_turns - few_turns);
      frequency = ((1 - kept) * frequency / factor) + (kept * frequency);
    }
  }
}

double yarn_amplitude(const Json& parameters, double factor) {
  const auto growth = [factor](double weight) {
    return factor <= 1 ? 1 : (0.1 * weight * std::log(factor)) + 1;
  };
  const double numerator = nonzero_or(parameters["mscale"], 0);
  const double denominator = nonzero_or(parameters["mscale_all_dim"], 0);
  const bool is_ratio = numerator != 0 && denominator != 0;
  return positive_or(parameters["attention_factor"],
                     is_ratio ? growth(numerator) / growth(denominator) : growth(1));
}

// Like llama3, but the blend is linear in the index of the pair, and the scores are sharpened.
void stretch_yarn(const Json& parameters, double base, double original_context, double context,
                  Rotary& rotary) {
  const double factor = positive_or(parameters["factor"], context / original_context);
  const auto pairs = static_cast<double>(rotary.frequencies.size());
  const auto pair_that_turns = [&](double turns) {
    return pairs * std::log(original_context / (turns * full_turn)) / std::log(base);
  };
  double first = pair_that_turns(nonzero_or(parameters["beta_fast"], 32));
  double last = pair_that_turns(nonzero_or(parameters["beta_slow"], 1));
  if (!parameters["truncate"].present() || parameters["truncate"].flag()) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, (2 * pairs) - 1);
  const double width = last == first ? 0.001 : last - first;

  for (size_t pair = 0; pair < rotary.frequencies.size(); ++pair) {
    const auto slowed =
        static_cast<float>(std::clamp((static_cast<double>(pair) - first) / width, 0.0, 1.0));
    float& frequency = rotary.frequencies[pair];
    frequency = (frequency / static_cast<float>(factor) * slowed) + (frequency * (1 - slowed));
  }
  rotary.amplitude = static_cast<float>(yarn_amplitude(parameters, factor));
}

}  // namespace

Rotary read_rotary(const Json& config, int64_t head_size, int64_t context) {
  // The older form is rope_scaling with rope_theta beside it. The newer has both in
  // rope_parameters.
  const Json parameters =
      config["rope_scaling"].fields().empty() ? config["rope_parameters"] : config["rope_scaling"];
  refuse_other_layouts(config, parameters);

  const Json theta =
      first_present(parameters["rope_theta"],
                    first_present(config["rope_theta"], config["rope_parameters"]["rope_theta"]));
  const double base = positive_or(theta, 10000);
  if (base <= 1) {
    theta.reject("must be above 1");
  }
  Rotary rotary;
  for (int64_t feature = 0; feature < head_size; feature += 2) {
    const float exponent = static_cast<float>(feature) / static_cast<float>(head_size);
    rotary.frequencies.push_back(1 / std::pow(static_cast<float>(base), exponent));
  }

  const double original_context =
      positive_or(first_present(config["original_max_position_embeddings"],
                                parameters["original_max_position_embeddings"]),
                  static_cast<double>(context));
  const Json kind_field = first_present(parameters["rope_type"], parameters["type"]);
  if (!kind_field.present() && parameters["factor"].present()) {
    parameters["rope_type"].reject("must say how the factor applies");
  }
  const std::string kind = kind_field.present() ? kind_field.text() : "default";
  if (kind == "linear") {
    const auto factor = static_cast<float>(positive(parameters["factor"]));
    for (float& frequency : rotary.frequencies) {
      frequency /= factor;
    }
  } else if (kind == "llama3") {
    stretch_llama3(parameters, original_context, rotary);
  } else if (kind == "yarn") {
    stretch_yarn(parameters, base, original_context, static_cast<double>(context), rotary);
  } else if (kind != "default" && kind != "dynamic") {
    // "dynamic" changes nothing within max_position_embeddings, which no sequence passes.
    kind_field.refuse("only default, linear, dynamic, llama3 and yarn are supported");
  }
  return rotary;
}

}  // namespace tenon::models
