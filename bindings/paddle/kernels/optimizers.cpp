// The steps of optimisers, and the scaling of a loss.
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// A parameter, or under mixed precision its copy in f32, from which both are written.
struct Weights {
  Weights(const Term& parameter, const Term& master, bool has_master, Result& out,
          Result& master_out)
      : value(has_master && master ? master : parameter.widened()),
        out_(out),
        master_out_(has_master && master ? &master_out : nullptr) {}

  // In the dtype of the value, and of rank 0 if it is one number.
  [[nodiscard]] Term like(const Term& other) const { return other.to(value.dtype()); }
  [[nodiscard]] Term number(const Term& other) const { return like(other).reshape({}); }

  void become(const Term& updated) const {
    out_ = updated;
    if (master_out_ != nullptr) {
      *master_out_ = updated;
    }
  }

  Term value;

 private:
  Result& out_;
  Result* master_out_;
};

void descend(const Term& parameter, const Term& rate, const Term& gradient, const Maybe& master,
             bool has_master, Result& out, Result& master_out) {
  const Weights weights(parameter, master, has_master, out, master_out);
  weights.become(weights.value - weights.number(rate) * weights.like(gradient));
}

void momentum(const Term& parameter, const Term& given, const Term& velocity, const Term& rate,
              const Maybe& master, float kept, bool is_nesterov, const std::string& regularizer,
              float decay, bool has_master, float rescale, Result& out, Result& velocity_out,
              Result& master_out) {
  const Weights weights(parameter, master, has_master, out, master_out);
  const Term gradient = rescale == 1 ? weights.like(given) : weights.like(given) * rescale;
  const Term step_size = rate.reshape({}).to(TN_F32);
  const Terms results =
      weights.value.apply_for(2, "sgd_step",
                              {weights.like(velocity), gradient, step_size, step_size.like(kept),
                               step_size.like(regularizer == "l2_decay" ? decay : 0)},
                              {{"nesterov", is_nesterov}});
  weights.become(results[0]);
  velocity_out = results[1];
}

Term unless(const Term& skip, const Term& updated, const Term& old) {
  return skip ? skip.reshape({}).select(old.to(updated.dtype()), updated) : updated;
}

// Paddle keeps the powers of the betas, where Tenon's adamw_step wants the count of steps.
void adamw(const Term& parameter, const Term& given, const Term& given_rate, const Term& first,
           const Term& second, const Maybe& greatest, const Term& first_power,
           const Term& second_power, const Maybe& master, const Maybe& skip, Fixed beta1,
           Fixed beta2, Fixed epsilon, float rate_factor, float decay, bool decays,
           bool /*is_lazy*/, int64_t /*rows_for_threads*/, bool has_master, bool shares_powers,
           bool is_amsgrad, Result& out, Result& first_out, Result& second_out,
           Result& greatest_out, Result& first_power_out, Result& second_power_out,
           Result& master_out) {
  const Weights weights(parameter, master, has_master, out, master_out);
  const Term gradient = weights.like(given);
  const Term mean = weights.like(first) * beta1.real + gradient * (1 - beta1.real);
  Term square = weights.like(second) * beta2.real + gradient * gradient * (1 - beta2.real);
  first_out = unless(skip, mean, first);
  second_out = unless(skip, square, second);
  if (is_amsgrad) {
    square = square.apply("maximum", {weights.like(greatest)});
    greatest_out = unless(skip, square, greatest);
  }
  const Term rate = weights.number(given_rate) * rate_factor;
  const Term correction = (1 - weights.number(second_power)).apply("sqrt");
  const Term stride = rate * correction / (1 - weights.number(first_power));
  const Term decayed = decays ? weights.value * (1 - rate * decay) : weights.value;
  const Term step = stride * mean / (square.apply("sqrt") + correction * epsilon.real);
  weights.become(unless(skip, decayed - step, weights.value));
  if (!shares_powers) {
    first_power_out = unless(skip, first_power.widened() * beta1.real, first_power);
    second_power_out = unless(skip, second_power.widened() * beta2.real, second_power);
  }
}

void adam(const Term& parameter, const Term& gradient, const Term& rate, const Term& first,
          const Term& second, const Maybe& greatest, const Term& first_power,
          const Term& second_power, const Maybe& master, const Maybe& skip, Fixed beta1,
          Fixed beta2, Fixed epsilon, bool is_lazy, int64_t rows_for_threads, bool has_master,
          bool shares_powers, bool is_amsgrad, Result& out, Result& first_out, Result& second_out,
          Result& greatest_out, Result& first_power_out, Result& second_power_out,
          Result& master_out) {
  adamw(parameter, gradient, rate, first, second, greatest, first_power, second_power, master, skip,
        beta1, beta2, epsilon, 1, 0, false, is_lazy, rows_for_threads, has_master, shares_powers,
        is_amsgrad, out, first_out, second_out, greatest_out, first_power_out, second_power_out,
        master_out);
}

// With `use_multi_tensor`, a list has an entry for each parameter, or one for all, or none.
template <typename List>
typename List::value_type entry_of(const List& list, size_t index) {
  return list.empty() ? typename List::value_type() : list.at(list.size() == 1 ? 0 : index);
}

// Of a list that Paddle leaves empty when it is not in use, and then nothing writes the stand-in.
Result& entry_or(Results& list, size_t index, Result& stand_in) {
  return list.empty() ? stand_in : list.at(index);
}

void momentum_of_many(const Terms& parameters, const Terms& gradients, const Terms& velocities,
                      const Terms& rates, const MaybeTerms& masters, float kept, bool is_nesterov,
                      const std::vector<std::string>& regularizers,
                      const std::vector<float>& decays, bool has_masters, float rescale,
                      Results& outs, Results& velocities_out, Results& masters_out) {
  for (size_t each = 0; each < parameters.size(); ++each) {
    momentum(parameters[each], gradients.at(each), velocities.at(each), entry_of(rates, each),
             {entry_of(masters, each)}, kept, is_nesterov, entry_of(regularizers, each),
             entry_of(decays, each), has_masters, rescale, outs.at(each), velocities_out.at(each),
             entry_or(masters_out, each, outs[each]));
  }
}

void adam_of_many(const Terms& parameters, const Terms& gradients, const Terms& rates,
                  const Terms& firsts, const Terms& seconds, const MaybeTerms& greatests,
                  const Terms& first_powers, const Terms& second_powers, const MaybeTerms& masters,
                  Fixed beta1, Fixed beta2, Fixed epsilon, bool has_masters, bool shares_powers,
                  bool is_amsgrad, Results& outs, Results& firsts_out, Results& seconds_out,
                  Results& greatests_out, Results& first_powers_out, Results& second_powers_out,
                  Results& masters_out) {
  for (size_t each = 0; each < parameters.size(); ++each) {
    adam(parameters[each], gradients.at(each), entry_of(rates, each), firsts.at(each),
         seconds.at(each), {entry_of(greatests, each)}, first_powers.at(each),
         second_powers.at(each), {entry_of(masters, each)}, {}, beta1, beta2, epsilon, false, 0,
         has_masters, shares_powers, is_amsgrad, outs.at(each), firsts_out.at(each),
         seconds_out.at(each), entry_or(greatests_out, each, outs[each]), first_powers_out.at(each),
         second_powers_out.at(each), entry_or(masters_out, each, outs[each]));
  }
}

// Adam's direction, with a length in proportion to the parameter's own if that decays.
void lamb(const Term& parameter, const Term& given, const Term& rate, const Term& first,
          const Term& second, const Term& first_power, const Term& second_power,
          const Maybe& master, const Maybe& skip, float decay, float beta1, float beta2,
          float epsilon, bool always_adapts, bool has_master, Result& out, Result& first_out,
          Result& second_out, Result& first_power_out, Result& second_power_out,
          Result& master_out) {
  const Weights weights(parameter, master, has_master, out, master_out);
  const Term gradient = weights.like(given);
  const Term mean = weights.like(first) * beta1 + gradient * (1.0 - beta1);
  const Term square = weights.like(second) * beta2 + gradient * gradient * (1.0 - beta2);
  const Term deviation = (square / (1 - weights.number(second_power))).apply("sqrt");
  const Term step =
      mean / (1 - weights.number(first_power)) / (deviation + epsilon) + weights.value * decay;
  Term stride = weights.number(rate);
  if (decay > 0 || always_adapts) {
    const Term length = (weights.value * weights.value).sum_to({}).apply("sqrt");
    const Term step_length = (step * step).sum_to({}).apply("sqrt");
    stride = ((length > 0) & (step_length > 0)).select(stride * length / step_length, stride);
  }
  weights.become(unless(skip, weights.value - stride * step, weights.value));
  first_out = unless(skip, mean, first);
  second_out = unless(skip, square, second);
  first_power_out = unless(skip, first_power.widened() * beta1, first_power);
  second_power_out = unless(skip, second_power.widened() * beta2, second_power);
}

void rmsprop(const Term& parameter, const Term& square, const Term& given, const Term& velocity,
             const Term& rate, const Maybe& mean, const Maybe& master, float epsilon, float decay,
             float kept, bool is_centred, bool has_master, Result& out, Result& velocity_out,
             Result& square_out, Result& mean_out, Result& master_out) {
  const Weights weights(parameter, master, has_master, out, master_out);
  const Term gradient = weights.like(given);
  Term spread = weights.like(square) * decay + gradient * gradient * (1.0 - decay);
  square_out = spread;
  if (is_centred) {
    const Term centre = weights.like(mean) * decay + gradient * (1.0 - decay);
    mean_out = centre;
    spread = spread - centre * centre;
  }
  const Term step = weights.like(velocity) * kept +
                    weights.number(rate) * gradient / (spread + epsilon).apply("sqrt");
  velocity_out = step;
  weights.become(weights.value - step);
}

void adagrad(const Term& parameter, const Term& given, const Term& squares, const Term& rate,
             const Maybe& master, float epsilon, bool has_master, Result& out, Result& squares_out,
             Result& master_out) {
  const Weights weights(parameter, master, has_master, out, master_out);
  const Term gradient = weights.like(given);
  const Term total = weights.like(squares) + gradient * gradient;
  squares_out = total;
  weights.become(weights.value - weights.number(rate) * gradient / (total.apply("sqrt") + epsilon));
}

void unscale(const Terms& gradients, const Term& scale, Results& outs, Result& found) {
  const Term inverse = 1 / scale.reshape({}).to(TN_F32);
  Term overflowed = scale.builder().literal(0, TN_BOOL);
  for (size_t index = 0; index < gradients.size(); ++index) {
    const Terms results = gradients[index].apply_for(2, "unscale", {inverse, overflowed});
    outs.at(index) = results[0];
    overflowed = results[1];
  }
  found = overflowed;
}

// Unlike Tenon's update_loss_scale, it waits for several overflows, and never goes below 1.
void update_scale(const Terms& gradients, const Term& found, const Term& scale, const Term& good,
                  const Term& bad, int good_limit, int bad_limit, float growth, float backoff,
                  Fixed stops, Results& outs, Result& scale_out, Result& good_out,
                  Result& bad_out) {
  const Term overflowed = found.reshape({});
  for (size_t index = 0; index < gradients.size(); ++index) {
    outs.at(index) = zero_unless(~overflowed, gradients[index]);
  }
  if (stops.integer != 0) {
    return;
  }
  const Term good_steps = zero_unless(~overflowed, good + 1);
  const Term bad_steps = zero_unless(overflowed, bad + 1);
  const Term grows = ~overflowed & good_steps.equals(good.like(good_limit));
  const Term shrinks = overflowed & bad_steps.equals(bad.like(bad_limit));
  const Term grown = (grows & (scale * growth < infinity)).select(scale * growth, scale);
  scale_out = shrinks.select(clamped(scale * backoff, 1, infinity), grown);
  good_out = zero_unless(~grows, good_steps);
  bad_out = zero_unless(~shrinks, bad_steps);
}

}  // namespace

void add_optimizers() {
  add<descend>({"sgd"});
  add<momentum>({"momentum"});
  add<adam>({"adam"});
  add<adamw>({"adamw"});
  add<momentum_of_many>({"merged_momentum"});
  add<adam_of_many>({"merged_adam"});
  add<lamb>({"lamb"});
  add<rmsprop>({"rmsprop"});
  add<adagrad>({"adagrad"});
  add<unscale>({"check_finite_and_unscale"});
  add<update_scale>({"update_loss_scaling"});
}

}  // namespace tenon::paddlepaddle
