// ONNX models from a short notation, whose words are separated by spaces:
//
//   @13 y = Conv f32[n,2,5,5] f32[4,2,3,3]{} pads=[1,1,1,1] ; Softmax y axis=1
//
//   @13                  the opset, which is otherwise the newest
//   a b = Op ...         a node and its outputs; the last node's are the graph's
//   ms.Op  local.Op      of the contrib domain, or a function's call
//   f32[n,3]  x:f32[3]   a new input, maybe named
//   f32[2]{1,2}  {1,2}   a new initializer, whose elements repeat; the second is a vector of i64
//   f32[2]<file>         an initializer in external data
//   f32[4,4]~            a sparse initializer
//   x  $  _              a name, the previous node's first output, and an input that is left out
//   k=1  k=1.0  k=[1,2]  attributes; also k=text, k=[a,b], k=f32[1]{1}, k=@outer and k=( graph )
//   input x:f32[3] ...   inputs that no node introduces
//   output a b           the graph's outputs
//   function F ( graph ) a function of the domain local
#pragma once

#include <string>
#include <string_view>

namespace tenon::fuzz {

std::string onnx_model(std::string_view notation);

}  // namespace tenon::fuzz
