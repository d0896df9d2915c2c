// The double's cuBLASLt: column-major products, computed as its manual defines them.
#include <algorithm>
#include <bit>
#include <cstring>

#include "drivers/reference/element.h"
#include "tests/unit/cuda/double/machine.h"

namespace tenon::cuda {

struct BlasObject : Object {};

struct LayoutObject : Object {
  DataType type{};
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leading = 0;
  int32_t batch_count = 1;
  int64_t batch_stride = 0;
};

struct MatmulObject : Object {
  ComputeType compute{};
  DataType scale{};
  Transpose transpose_a = Transpose::no;
  Transpose transpose_b = Transpose::no;
  Epilogue epilogue = Epilogue::none;
  Address bias = 0;
};

struct PreferenceObject : Object {
  uint64_t workspace_limit = 0;
  uint32_t reduction_schemes = 7;
  uint32_t alignments[4] = {256, 256, 256, 256};
};

}  // namespace tenon::cuda

namespace tenon::cuda_double {
namespace {

using cuda::Blas;
using cuda::ComputeType;
using cuda::DataType;
using cuda::Layout;
using cuda::LayoutObject;
using cuda::Matmul;
using cuda::MatmulObject;
using cuda::Preference;
using cuda::Transpose;

constexpr uint64_t wanted_workspace = 1000;
constexpr uint64_t workspace_alignment = 256;

template <typename Value>
void assign(Value& field, const void* value, size_t size) {
  require(size == sizeof field, "an attribute must have its documented size");
  std::memcpy(&field, value, size);
}

tn_dtype dtype_of(DataType type) {
  return std::map<DataType, tn_dtype>{{DataType::f16, TN_F16},
                                      {DataType::bf16, TN_BF16},
                                      {DataType::f32, TN_F32},
                                      {DataType::f64, TN_F64}}
      .at(type);
}

// A matrix as the product sees it, once it is transposed.
struct Operand {
  int64_t rows() const { return transpose == Transpose::no ? layout.rows : layout.columns; }
  int64_t columns() const { return transpose == Transpose::no ? layout.columns : layout.rows; }

  std::byte* at(int64_t batch, int64_t row, int64_t column) const {
    if (transpose == Transpose::yes) {
      std::swap(row, column);
    }
    return data +
           (((batch * layout.batch_stride) + (column * layout.leading) + row) * element_size);
  }

  void check_range(cuda::Context context) const {
    const std::byte* last = at(layout.batch_count - 1, rows() - 1, columns() - 1);
    device_range(context, reinterpret_cast<Address>(data), last + element_size - data);
  }

  LayoutObject layout;
  Transpose transpose = Transpose::no;
  std::byte* data = nullptr;
  int64_t element_size = TN_DTYPE_BITS(dtype_of(layout.type)) / 8;
};

struct Product {
  Product(Matmul description, Layout a_layout, Layout b_layout, Layout c_layout, Layout d_layout)
      : matmul(use(description)),
        a{use(a_layout), matmul.transpose_a},
        b{use(b_layout), matmul.transpose_b},
        d{use(d_layout)} {
    const DataType type = d.layout.type;
    require(c_layout == d_layout, "C and D must share a layout");
    require(a.columns() == b.rows() && a.rows() == d.rows() && b.columns() == d.columns(),
            "the shapes must agree");
    require(a.layout.batch_count == d.layout.batch_count &&
                b.layout.batch_count == d.layout.batch_count,
            "the batch counts must agree");
    require(a.layout.type == type && b.layout.type == type, "the types must agree");
    require((type == DataType::f64) == (matmul.compute == ComputeType::f64_pedantic) &&
                matmul.scale == (type == DataType::f64 ? type : DataType::f32),
            "the compute and scale types must suit the data");
  }

  double load(const std::byte* element) const {
    const double value = reference::load_real(dtype, element);
    if (d.layout.type != DataType::f32 || matmul.compute == ComputeType::f32_pedantic) {
      return value;
    }
    constexpr uint32_t tf32_bits = 0xFFFFE000;
    return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & tf32_bits);
  }

  void run(cuda::Context context) const {
    for (const Operand& operand : {a, b, d}) {
      operand.check_range(context);
    }
    const std::byte* bias = matmul.epilogue == cuda::Epilogue::bias
                                ? device_range(context, matmul.bias, d.rows() * d.element_size)
                                : nullptr;
    for (int64_t batch = 0; batch < d.layout.batch_count; ++batch) {
      for (int64_t column = 0; column < d.columns(); ++column) {
        for (int64_t row = 0; row < d.rows(); ++row) {
          double sum =
              bias == nullptr ? 0 : reference::load_real(dtype, bias + (row * d.element_size));
          for (int64_t inner = 0; inner < a.columns(); ++inner) {
            sum += load(a.at(batch, row, inner)) * load(b.at(batch, inner, column));
          }
          reference::store_element(dtype, d.at(batch, row, column), sum);
        }
      }
    }
  }

  MatmulObject matmul;
  Operand a;
  Operand b;
  Operand d;
  tn_dtype dtype = dtype_of(d.layout.type);
};

double scale_value(DataType type, const void* value) {
  return reference::load_real(dtype_of(type), static_cast<const std::byte*>(value));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT const char* cublasLtGetStatusName(int code) {
  return code == 13 ? "CUBLAS_STATUS_EXECUTION_FAILED" : "CUBLAS_STATUS_INJECTED";
}

DOUBLE_EXPORT int cublasLtCreate(Blas* blas) {
  return enter(__func__,
               [&] { *blas = create<cuda::BlasObject>("cuBLASLt handle", current_context()); });
}

DOUBLE_EXPORT int cublasLtDestroy(Blas blas) {
  return enter(__func__, [&] { destroy(blas); });
}

DOUBLE_EXPORT int cublasLtMatrixLayoutCreate(Layout* layout, DataType type, int64_t rows,
                                             int64_t columns, int64_t leading) {
  return enter(__func__, [&] {
    require(rows > 0 && columns > 0 && leading >= rows, "columns must not overlap");
    *layout = create<LayoutObject>("layout", nullptr);
    (*layout)->type = type;
    (*layout)->rows = rows;
    (*layout)->columns = columns;
    (*layout)->leading = leading;
  });
}

DOUBLE_EXPORT int cublasLtMatrixLayoutDestroy(Layout layout) {
  return enter(__func__, [&] { destroy(layout); });
}

DOUBLE_EXPORT int cublasLtMatrixLayoutSetAttribute(Layout layout, cuda::LayoutAttribute attribute,
                                                   const void* value, size_t size) {
  return enter(__func__, [&] {
    switch (attribute) {
      case cuda::LayoutAttribute::batch_count:
        return assign(use(layout).batch_count, value, size);
      case cuda::LayoutAttribute::batch_stride:
        return assign(use(layout).batch_stride, value, size);
    }
  });
}

DOUBLE_EXPORT int cublasLtMatmulDescCreate(Matmul* matmul, ComputeType compute, DataType scale) {
  return enter(__func__, [&] {
    *matmul = create<MatmulObject>("matmul descriptor", nullptr);
    (*matmul)->compute = compute;
    (*matmul)->scale = scale;
  });
}

DOUBLE_EXPORT int cublasLtMatmulDescDestroy(Matmul matmul) {
  return enter(__func__, [&] { destroy(matmul); });
}

DOUBLE_EXPORT int cublasLtMatmulDescSetAttribute(Matmul matmul, cuda::MatmulAttribute attribute,
                                                 const void* value, size_t size) {
  return enter(__func__, [&] {
    switch (attribute) {
      case cuda::MatmulAttribute::transpose_a:
        return assign(use(matmul).transpose_a, value, size);
      case cuda::MatmulAttribute::transpose_b:
        return assign(use(matmul).transpose_b, value, size);
      case cuda::MatmulAttribute::epilogue:
        return assign(use(matmul).epilogue, value, size);
      case cuda::MatmulAttribute::bias:
        return assign(use(matmul).bias, value, size);
    }
  });
}

DOUBLE_EXPORT int cublasLtMatmulPreferenceCreate(Preference* preference) {
  return enter(__func__,
               [&] { *preference = create<cuda::PreferenceObject>("preference", nullptr); });
}

DOUBLE_EXPORT int cublasLtMatmulPreferenceDestroy(Preference preference) {
  return enter(__func__, [&] { destroy(preference); });
}

DOUBLE_EXPORT int cublasLtMatmulPreferenceSetAttribute(Preference preference,
                                                       cuda::PreferenceAttribute attribute,
                                                       const void* value, size_t size) {
  using enum cuda::PreferenceAttribute;
  return enter(__func__, [&] {
    if (attribute == max_workspace_bytes) {
      assign(use(preference).workspace_limit, value, size);
    } else if (attribute == reduction_schemes) {
      assign(use(preference).reduction_schemes, value, size);
    } else {
      assign(
          use(preference).alignments[static_cast<int>(attribute) - static_cast<int>(alignment_a)],
          value, size);
    }
  });
}

// The algorithm that it finds demands all the alignment that it was promised, and some workspace.
DOUBLE_EXPORT int cublasLtMatmulAlgoGetHeuristic(Blas blas, Matmul matmul, Layout a, Layout b,
                                                 Layout c, Layout d, Preference preference,
                                                 int wanted, cuda::Heuristic* results, int* found) {
  return enter(__func__, [&] {
    use(blas);
    const Product checked(matmul, a, b, c, d);
    require(wanted > 0, "a result must be wanted");
    require(use(preference).reduction_schemes == cuda::reduce_in_compute_type,
            "partial sums must stay in the compute type");
    if (!settings().has_algorithms) {
      throw Refusal{static_cast<int>(cuda::BlasResult::not_supported)};
    }
    const uint64_t workspace = std::min(wanted_workspace, preference->workspace_limit);
    results[0] = {{{std::ranges::max(preference->alignments), workspace}}, workspace};
    *found = 1;
  });
}

DOUBLE_EXPORT int cublasLtMatmul(Blas blas, Matmul matmul, const void* alpha, std::byte* a,
                                 Layout a_layout, std::byte* b, Layout b_layout, const void* beta,
                                 std::byte* c, Layout c_layout, std::byte* d, Layout d_layout,
                                 const cuda::Algorithm* algorithm, Address workspace,
                                 size_t workspace_size, cuda::Stream stream) {
  return enter(__func__, [&] {
    Product product(matmul, a_layout, b_layout, c_layout, d_layout);
    product.a.data = a;
    product.b.data = b;
    product.d.data = d;
    require(scale_value(matmul->scale, alpha) == 1 && scale_value(matmul->scale, beta) == 0,
            "alpha must be 1 and beta 0, in the scale type");
    const uint64_t alignment = algorithm->data[0];
    for (const std::byte* operand : {a, b, c, d, reinterpret_cast<std::byte*>(matmul->bias)}) {
      require(reinterpret_cast<Address>(operand) % alignment == 0,
              "operands must be aligned for the algorithm");
    }
    require(workspace % workspace_alignment == 0 && workspace_size >= algorithm->data[1],
            "the workspace must be aligned and large enough");
    count_call(alignment >= 16 ? "aligned product" : "unaligned product");
    enqueue(stream, [=, context = use(blas).context] {
      std::memset(device_range(context, workspace, workspace_size), 0xFF, workspace_size);
      product.run(context);
    });
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cuda_double
