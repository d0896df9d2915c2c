// Matrix products, with their gradients.
#include "bindings/adapter/products.h"

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

using adapter::Product;

void give_gradients(const Product& product, const Term& dout, Result& dx, Result& dy) {
  if (dx) {
    dx = product.left_gradient(dout);
  }
  if (dy) {
    dy = product.right_gradient(dout);
  }
}

// Paddle declares the batch of x, even where that broadcasts.
void matmul(const Term& x, const Term& y, bool flips_x, bool flips_y, Result& out) {
  out.redefine(Product{x, y, flips_x, flips_y}.result());
}

void matmul_gradient(const Term& x, const Term& y, const Term& dout, bool flips_x, bool flips_y,
                     Result& dx, Result& dy) {
  give_gradients({x, y, flips_x, flips_y}, dout, dx, dy);
}

void plain_product(const Term& x, const Term& y, Result& out) {
  out = Product{x, y}.result();
}

void plain_product_gradient(const Term& x, const Term& y, const Term& dout, Result& dx,
                            Result& dy) {
  give_gradients({x, y}, dout, dx, dy);
}

void linear(const Term& x, const Term& weight, const Term& bias, bool flips_weight, Result& out) {
  const Term matrix = flips_weight && weight.rank() == 2 ? weight.transpose({1, 0}) : weight;
  out = matrix.rank() == 2 && bias.shape() == Dims{matrix.size(1)}
            ? x.apply("linear", {matrix, bias})
            : Product{x, weight, false, flips_weight}.result() + bias;
}

void linear_gradient(const Term& x, const Term& weight, const Term& bias, const Term& dout,
                     bool flips_weight, Result& dx, Result& dweight, Result& dbias) {
  give_gradients({x, weight, false, flips_weight}, dout, dx, dweight);
  dbias = dout.sum_to(bias.shape());
}

// A beta of 0 hides even a NaN.
void add_product(const Wide& addend, const Term& x, const Term& y, float beta, float alpha,
                 Result& out) {
  const Term scaled = Product{x, y}.result().widened() * alpha;
  out = beta == 0 ? scaled : scaled + addend * beta;
}

void add_product_gradient(const Term& addend, const Term& x, const Term& y, const Wide& dout,
                          float alpha, float beta, Result& daddend, Result& dx, Result& dy) {
  daddend = (dout * beta).sum_to(addend.shape());
  give_gradients({x, y}, (dout * alpha).to(x.dtype()), dx, dy);
}

void dot(const Wide& x, const Wide& y, Result& out) {
  out = (x * y).reduce("sum", {-1});
}

void dot_gradient(const Term& x, const Term& y, const Term& dout, Result& dx, Result& dy) {
  dx = dout.unsqueeze(-1) * y;
  dy = dout.unsqueeze(-1) * x;
}

}  // namespace

void add_products() {
  add<matmul>({"matmul"});
  add<matmul_gradient>({"matmul_grad"});
  add<plain_product>({"bmm", "mv"});
  add<plain_product_gradient>({"bmm_grad", "mv_grad"});
  add<linear>({"linear_v2"});
  add<linear_gradient>({"linear_v2_grad"});
  add<add_product>({"addmm"});
  add<add_product_gradient>({"addmm_grad"});
  add<dot>({"dot"});
  add<dot_gradient>({"dot_grad"});
}

}  // namespace tenon::paddlepaddle
