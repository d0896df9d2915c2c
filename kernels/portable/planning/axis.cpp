// Operators that run along an axis: reductions, searches, scans, sorting and normalisation.
#include <algorithm>
#include <cstdlib>

#include "kernels/portable/planning/family.h"

namespace tenon::portable {
namespace {

// The operands of a space.
constexpr size_t result_index = 0;
constexpr size_t x_index = 1;
constexpr size_t final_index = 2;  // for a reduction in several launches

// Lines that lie side by side in memory are taken this many at a time, to read whole cache lines.
constexpr int64_t neighbouring_lines = 64;
// A reduction gives each block at most this many chunks. That bounds the rounding error of its
// serial sums, and spreads one long line over the device.
constexpr int64_t chunks_per_block = 64;

// The space's first dimension is the axis. Each block takes whole lines.
Lines lines_of(const Space& space, int64_t capacity, tn_dtype result, tn_dtype x) {
  const Dimension& axis = space[0];
  const Dimension& across = space[1];
  const bool runs_across = std::abs(across.strides[x_index]) < std::abs(axis.strides[x_index]);
  const int64_t fewest_rows = runs_across ? std::min(across.size, neighbouring_lines) : 1;
  const int64_t width = std::min(axis.size, capacity / fewest_rows);
  return {tiling_of(space, axis.size, capacity / width), operand_of(space, result_index, result),
          operand_of(space, x_index, x), width};
}

Space along(Space space, int64_t axis) {
  const Dimension line = remove_axis(space, axis);
  return prepended(line, simplified(std::move(space), x_index));
}

// Lays partial results densely, in the order in which x is stored. Returns their count.
int64_t lay_out_partials(Space& reduced, Space& kept) {
  std::vector<Dimension*> order;
  for (Space* space : {&reduced, &kept}) {
    for (Dimension& dimension : *space) {
      order.push_back(&dimension);
    }
  }
  std::ranges::sort(order, {}, [](const Dimension* each) { return each->strides[x_index]; });
  int64_t count = 1;
  for (Dimension* dimension : order) {
    dimension->strides[result_index] = count;
    count *= dimension->size;
  }
  return count;
}

// Makes what one launch wrote the next one's x, aimed at the final result.
Space advanced(Space space) {
  for (Dimension& dimension : space) {
    dimension.strides[x_index] = dimension.strides[result_index];
    dimension.strides[result_index] = dimension.strides[final_index];
  }
  return simplified(std::move(space), x_index);
}

// Each launch reduces one dimension, or shortens it. Partial results keep the number's precision.
void plan_reduce(Planning& planning, int reduction, bool is_mean) {
  const tn_dtype dtype = planning.output().dtype;
  const tn_dtype number = number_for(dtype);
  const std::span<const int64_t> axes = planning.integers("axes");
  const tn_tensor_type result = spread_result(planning.output(), planning.input(0), axes);
  Space kept = space_of({&result, &planning.input(0), &result});
  Space reduced;
  for (const int64_t axis : axes) {
    reduced.push_back(remove_axis(kept, axis - std::ssize(reduced)));
  }
  const int64_t divisor = is_mean ? element_count(reduced) : 1;
  kept = simplified(kept, x_index);
  reduced = simplified(reduced, x_index);

  Place source = planning.input_place(0);
  for (tn_dtype source_dtype = dtype;; source_dtype = number) {
    const auto joined = [&] {
      Space space = prepended(reduced[0], kept);
      space.insert(space.end(), reduced.begin() + 1, reduced.end());
      return space;
    };
    Lines lines = lines_of(joined(), TILE_SIZE, dtype, source_dtype);
    lines.tiling.tile_columns = lines.width * chunks_per_block;
    reduced[0].size = divide_up(reduced[0].size, lines.tiling.tile_columns);
    if (element_count(reduced) == 1) {
      planning.launch("reduce", number, block_count(lines.tiling),
                      {Planning::output_place(), source},
                      ReduceArguments{lines, reduction, divisor});
      return;
    }
    const Place partials = planning.reserve(lay_out_partials(reduced, kept) * size_of(number));
    lines.result = operand_of(joined(), result_index, number);
    planning.launch("reduce", number, block_count(lines.tiling), {partials, source},
                    ReduceArguments{lines, reduction, 1});
    source = partials;
    kept = advanced(kept);
    reduced = advanced(reduced);
  }
}

void plan_total(Planning& planning, int reduction) {
  plan_reduce(planning, reduction, false);
}

void plan_mean(Planning& planning, int /*code*/) {
  plan_reduce(planning, TN_SUM, true);
}

void plan_search(Planning& planning, int reduction) {
  const int64_t axis = planning.integer("axis");
  const tn_tensor_type& x = planning.input(0);
  const tn_tensor_type result = spread_result(planning.output(), x, {&axis, 1});
  const Lines lines = lines_of(along(space_of({&result, &x}), axis), TILE_SIZE, TN_I64, x.dtype);
  planning.launch("search", TN_I64, block_count(lines.tiling),
                  {Planning::output_place(), planning.input_place(0)},
                  SearchArguments{lines, reduction == TN_MINIMUM, planning.integer("last")});
}

void plan_scan(Planning& planning, int reduction) {
  const tn_tensor_type& x = planning.input(0);
  const Space space = along(space_of({&planning.output(), &x}), planning.integer("axis"));
  Lines lines = lines_of(space, TILE_SIZE, x.dtype, x.dtype);
  if (planning.integer("reverse") != 0) {
    for (tn_operand* operand : {&lines.result, &lines.x}) {
      operand->offset = (space[0].size - 1) * operand->strides[0];
      operand->strides[0] = -operand->strides[0];
    }
  }
  planning.launch("scan", wrapping_number_for(x.dtype), block_count(lines.tiling),
                  {Planning::output_place(), planning.input_place(0)},
                  ScanArguments{lines, reduction, planning.integer("exclusive")});
}

// The shape of x in i64, dense with `axis` innermost.
tn_tensor_type dense_lines(const tn_tensor_type& x, int64_t axis) {
  tn_tensor_type lines = x;
  lines.dtype = TN_I64;
  lines.strides[axis] = 1;
  int64_t stride = x.shape[axis];
  for (int64_t other = int64_t{x.rank} - 1; other >= 0; --other) {
    if (other != axis) {
      lines.strides[other] = stride;
      stride *= x.shape[other];
    }
  }
  return lines;
}

// Sorts places, and then fetches the values, which keeps every bit of each.
void plan_sort(Planning& planning, int /*code*/) {
  const tn_tensor_type& x = planning.input(0);
  const int64_t axis = planning.integer("axis");
  const int64_t length = x.shape[axis];
  const tn_tensor_type work = dense_lines(x, axis);
  const Space space = along(space_of({&work, &x}), axis);
  const int64_t width = std::min<int64_t>(length, SMALL_TILE_SIZE);
  SortArguments arguments{
      {tiling_of(space, width, SMALL_TILE_SIZE / width), operand_of(space, result_index, TN_I64),
       operand_of(space, x_index, x.dtype), width},
      0,
      planning.integer("descending")};
  const int64_t blocks = block_count(arguments.lines.tiling);

  const auto reserve = [&] { return planning.reserve(element_count(space) * size_of(TN_I64)); };
  Place keys = reserve();
  Place places = reserve();
  planning.launch("sort", TN_I64, blocks, {keys, planning.input_place(0), places}, arguments);
  if (length > width) {
    Place old_keys = reserve();
    Place old_places = reserve();
    for (arguments.run = width; arguments.run < length; arguments.run *= 2) {
      std::swap(keys, old_keys);
      std::swap(places, old_places);
      planning.launch("sort", TN_I64, blocks, {keys, old_keys, places, old_places}, arguments);
    }
  }
  launch_gather_elements(planning, {Planning::output_place(0), planning.output(0)},
                         {planning.input_place(0), x}, {places, work}, axis, false);
  launch_copy(planning, {Planning::output_place(1), planning.output(1)}, {places, work});
}

void plan_normalize(Planning& planning, int kind) {
  const tn_tensor_type& x = planning.input(0);
  const bool is_softmax = kind == NORM_SOFTMAX || kind == NORM_LOG_SOFTMAX;
  const int64_t axis = is_softmax ? planning.integer("axis") : x.rank - 1;
  const auto row_operand = [&](uint32_t index) {
    return tn_operand{planning.input(index).dtype, 0, {planning.input(index).strides[0]}};
  };
  const NormalizeArguments arguments{
      lines_of(along(space_of({&planning.output(), &x}), axis), SMALL_TILE_SIZE, x.dtype, x.dtype),
      row_operand(1), row_operand(2), is_softmax ? tn_real_argument{} : planning.real("epsilon"),
      kind};
  planning.launch("normalize", number_for(x.dtype), block_count(arguments.lines.tiling),
                  {Planning::output_place(), planning.input_place(0), planning.input_place(1),
                   planning.input_place(2)},
                  arguments);
}

}  // namespace

std::span<const Operator> axis_operators() {
  static constexpr Operator operators[] = {
      {"reduce_sum", "axes keep_dims", 1, plan_total, TN_SUM},
      {"reduce_prod", "axes keep_dims", 1, plan_total, TN_PRODUCT},
      {"reduce_max", "axes keep_dims", 1, plan_total, TN_MAXIMUM},
      {"reduce_min", "axes keep_dims", 1, plan_total, TN_MINIMUM},
      {"reduce_mean", "axes keep_dims", 1, plan_mean},
      {"argmax", "axis keep_dims last", 1, plan_search, TN_MAXIMUM},
      {"argmin", "axis keep_dims last", 1, plan_search, TN_MINIMUM},
      {"cumsum", "axis exclusive reverse", 1, plan_scan, TN_SUM},
      {"cumprod", "axis exclusive reverse", 1, plan_scan, TN_PRODUCT},
      {"sort", "axis descending", 1, plan_sort},
      {"softmax", "axis", 1, plan_normalize, NORM_SOFTMAX},
      {"log_softmax", "axis", 1, plan_normalize, NORM_LOG_SOFTMAX},
      {"layer_norm", "epsilon", 3, plan_normalize, NORM_LAYER},
      {"rms_norm", "epsilon", 2, plan_normalize, NORM_RMS},
  };
  return operators;
}

}  // namespace tenon::portable
