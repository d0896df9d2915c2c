// Elementwise operators, copies, casts and generators.
#include "kernels/portable/planning/family.h"

namespace tenon::portable {
namespace {

void launch_elementwise(Planning& planning, int operation, tn_dtype number, const View& result,
                        const std::array<View, 3>& inputs) {
  Space space =
      simplified(space_of({&result.type, &inputs[0].type, &inputs[1].type, &inputs[2].type}));
  ElementwiseArguments arguments{.tiling = tile_freely(space, TILE_SIZE), .operation = operation};
  arguments.result = operand_of(space, 0, result.type.dtype, result.offset);
  for (size_t index = 0; index < inputs.size(); ++index) {
    arguments.inputs[index] =
        operand_of(space, 1 + index, inputs[index].type.dtype, inputs[index].offset);
  }
  planning.launch("elementwise", number, block_count(arguments.tiling),
                  {result.place, inputs[0].place, inputs[1].place, inputs[2].place}, arguments);
}

void plan_in(Planning& planning, int operation, tn_dtype number) {
  launch_elementwise(planning, operation, number, {Planning::output_place(), planning.output()},
                     {View{planning.input_place(0), planning.input(0)},
                      View{planning.input_place(1), planning.input(1)},
                      View{planning.input_place(2), planning.input(2)}});
}

void plan_operation(Planning& planning, int operation) {
  const tn_tensor_type& typed = planning.input(operation == OP_SELECT ? 1 : 0);
  plan_in(planning, operation, number_for(typed.dtype));
}

void plan_division(Planning& planning, int truncating) {
  const int flooring = truncating == OP_DIV ? OP_DIV_FLOOR : OP_REMAINDER_FLOOR;
  plan_operation(planning, planning.text("rounding") == "floor" ? flooring : truncating);
}

void plan_not(Planning& planning, int /*code*/) {
  plan_operation(planning, planning.output().dtype == TN_BOOL ? OP_LOGICAL_NOT : OP_BITWISE_NOT);
}

void plan_gelu(Planning& planning, int /*code*/) {
  plan_operation(planning, planning.text("approximation") == "tanh" ? OP_GELU_TANH : OP_GELU);
}

void plan_copy(Planning& planning, int /*code*/) {
  launch_copy(planning, {Planning::output_place(), planning.output()},
              {planning.input_place(0), planning.input(0)});
}

// Without an input, this is iota.
void plan_cast(Planning& planning, int /*code*/) {
  const tn_dtype source = planning.input(0).dtype;
  const tn_dtype target = planning.output().dtype;
  if (source == target) {
    plan_copy(planning, 0);
    return;
  }
  const tn_dtype number = wrapping_number_for(source);
  if (source != 0 && number == wrapping_number_for(target)) {
    plan_in(planning, OP_COPY, number);
    return;
  }
  Space space = simplified(space_of({&planning.output(), &planning.input(0)}));
  CastArguments arguments{tile_freely(space, TILE_SIZE)};
  arguments.result = operand_of(space, 0, target);
  arguments.x = operand_of(space, 1, source);
  planning.launch("cast", source == TN_F64 || target == TN_F64 ? TN_F64 : TN_F32,
                  block_count(arguments.tiling),
                  {Planning::output_place(), planning.input_place(0)}, arguments);
}

void plan_random(Planning& planning, int /*code*/) {
  const tn_tensor_type& result = planning.output();
  if (result.layout != TN_LAYOUT_DENSE) {
    throw Unsupported("the portable kernel writes only a dense result");
  }
  const int64_t count = element_count(space_of({&result}));
  planning.launch("random", TN_I64, divide_up(count, TILE_SIZE),
                  {Planning::output_place(), planning.input_place(0)},
                  RandomArguments{count, result.dtype, planning.input(0).strides[0]});
}

}  // namespace

// Every model builds the f32 program, so a copy that only some shapes need adds no other.
void launch_copy(Planning& planning, const View& target, const View& source) {
  View result = target;
  View input = source;
  result.type.dtype = input.type.dtype = bits_of(source.type.dtype);
  launch_elementwise(planning, OP_COPY, size_of(input.type.dtype) <= 4 ? TN_F32 : TN_I64, result,
                     {input});
}

std::span<const Operator> elementwise_operators() {
  static constexpr Operator operators[] = {
      {"copy", "", 1, plan_copy},
      {"cast", "dtype", 1, plan_cast},
      {"iota", "length dtype", 0, plan_cast},
      {"random", "shape dtype", 1, plan_random},
      {"neg", "", 1, plan_operation, OP_NEG},
      {"abs", "", 1, plan_operation, OP_ABS},
      {"sign", "", 1, plan_operation, OP_SIGN},
      {"floor", "", 1, plan_operation, OP_FLOOR},
      {"ceil", "", 1, plan_operation, OP_CEIL},
      {"round", "", 1, plan_operation, OP_ROUND},
      {"sqrt", "", 1, plan_operation, OP_SQRT},
      {"rsqrt", "", 1, plan_operation, OP_RSQRT},
      {"exp", "", 1, plan_operation, OP_EXP},
      {"expm1", "", 1, plan_operation, OP_EXPM1},
      {"log", "", 1, plan_operation, OP_LOG},
      {"log1p", "", 1, plan_operation, OP_LOG1P},
      {"sin", "", 1, plan_operation, OP_SIN},
      {"cos", "", 1, plan_operation, OP_COS},
      {"tanh", "", 1, plan_operation, OP_TANH},
      {"erf", "", 1, plan_operation, OP_ERF},
      {"is_nan", "", 1, plan_operation, OP_IS_NAN},
      {"bitwise_not", "", 1, plan_not},
      {"add", "", 2, plan_operation, OP_ADD},
      {"sub", "", 2, plan_operation, OP_SUB},
      {"mul", "", 2, plan_operation, OP_MUL},
      {"div", "rounding", 2, plan_division, OP_DIV},
      {"remainder", "rounding", 2, plan_division, OP_REMAINDER},
      {"pow", "", 2, plan_operation, OP_POW},
      {"maximum", "", 2, plan_operation, OP_MAXIMUM},
      {"minimum", "", 2, plan_operation, OP_MINIMUM},
      {"bitwise_and", "", 2, plan_operation, OP_BITWISE_AND},
      {"bitwise_or", "", 2, plan_operation, OP_BITWISE_OR},
      {"bitwise_xor", "", 2, plan_operation, OP_BITWISE_XOR},
      {"shift_left", "", 2, plan_operation, OP_SHIFT_LEFT},
      {"shift_right", "", 2, plan_operation, OP_SHIFT_RIGHT},
      {"equal", "", 2, plan_operation, OP_EQUAL},
      {"not_equal", "", 2, plan_operation, OP_NOT_EQUAL},
      {"less", "", 2, plan_operation, OP_LESS},
      {"less_equal", "", 2, plan_operation, OP_LESS_EQUAL},
      {"greater", "", 2, plan_operation, OP_GREATER},
      {"greater_equal", "", 2, plan_operation, OP_GREATER_EQUAL},
      {"select", "", 3, plan_operation, OP_SELECT},
      {"relu", "", 1, plan_operation, OP_RELU},
      {"sigmoid", "", 1, plan_operation, OP_SIGMOID},
      {"silu", "", 1, plan_operation, OP_SILU},
      {"gelu", "approximation", 1, plan_gelu},
      {"swiglu", "", 2, plan_operation, OP_SWIGLU},
      {"clamp", "", 3, plan_operation, OP_CLAMP},
  };
  return operators;
}

}  // namespace tenon::portable
