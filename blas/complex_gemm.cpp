// A column of complex numbers is a real one of twice the length. So D and B stay as they are, if
// each column x of A becomes two: x and i x.
#include "blas/complex_gemm.hpp"

#include <algorithm>
#include <optional>

#include "blas/library.hpp"

namespace ck_jit::blas {
namespace {

using Complex = std::complex<double>;

constexpr int64_t kPanelM = 2048, kPanelN = 2048, kPanelK = 1024;

Matrix entry(const Matrix& x, int64_t member, int64_t row, int64_t column) {
  return x.moved(2 * (member * x.stride + row * x.row_step() + column * x.column_step()));
}

Matrix as_real(const Matrix& column_major) {
  return {column_major.data, column_major.type, 2 * column_major.ld, 2 * column_major.stride};
}

struct Block {
  int64_t rows, columns, members;
};

/// to = factor * from, or times its conjugate. They may be the same.
void scale(const Block& block, const Matrix& to, Complex factor, const Matrix& from,
           bool conjugates, void* stream) {
  // The real parts of a column are a matrix of one column, and the columns are a batch of those.
  const auto real_parts = [](const Matrix& x) {
    return Matrix{x.data, x.type, 2 * x.row_step(), 2 * x.column_step(), 2 * x.stride, true};
  };
  Product p = Product::elementwise(block.rows, 1, real_parts(to));
  p.batch = block.columns, p.outer_batch = block.members;
  // Both choices are evaluated, which stores the imaginary part.
  p.epilogue =
      "0 < 1 ? re * x[m,n] - im * sign * y[m,n]"
      " : save(imaginary[m,n], im * x[m,n] + re * sign * y[m,n])";
  p.add_scalar("re", to.type, {factor.real()});
  p.add_scalar("im", to.type, {factor.imag()});
  p.add_scalar("sign", to.type, {conjugates ? -1.0 : 1.0});
  p.add_operand("x", real_parts(from));
  p.add_operand("y", real_parts(from).moved(1));
  p.add_operand("imaginary", real_parts(to).moved(1));
  p.run(stream);
}

class Panels {
 public:
  Panels(const ComplexProduct& p, void* stream)
      : p_(p),
        stream_(stream),
        copies_b_(p.b.row_major),
        m_(std::min(p.m, kPanelM)),
        n_(copies_b_ ? std::min(p.n, kPanelN) : p.n),
        k_(std::min(p.k, kPanelK)),
        numbers_(2 * m_ * k_ + (copies_b_ ? k_ * n_ : 0)),
        members_(std::clamp<int64_t>(int64_t{Scratch::kMostBytes} / bytes(), 1, p.batch)),
        scratch_(members_ * bytes(), stream) {}

  /// D = alpha A B + beta C, where beta is real.
  void multiply(double beta, const Matrix& c) const {
    for (int64_t member = 0; member < p_.batch; member += members_) {
      for (int64_t column = 0; column < p_.n; column += n_) {
        for (int64_t depth = 0; depth < p_.k; depth += k_)
          add_panel(member, column, depth, depth == 0 ? beta : 1, depth == 0 ? c : p_.d);
      }
    }
  }

 private:
  int64_t bytes() const { return numbers_ * 2 * bytes_of(p_.d.type); }

  void add_panel(int64_t member, int64_t column, int64_t depth, double beta,
                 const Matrix& c) const {
    const int64_t members = std::min(members_, p_.batch - member);
    const int64_t n = std::min(n_, p_.n - column), k = std::min(k_, p_.k - depth);
    const Matrix doubled = {scratch_.data(), p_.d.type, m_, numbers_};
    Matrix b = entry(p_.b, member, depth, column);
    if (copies_b_) {
      const Matrix copy = {entry(doubled, 0, 0, 2 * k_).data, b.type, k_, numbers_};
      scale({k, n, members}, copy, 1, b, p_.conjugates_b, stream_);
      b = copy;
    }
    for (int64_t row = 0; row < p_.m; row += m_) {
      const int64_t m = std::min(m_, p_.m - row);
      for (const int odd : {0, 1}) {
        const Matrix every_other = {entry(doubled, 0, 0, odd).data, b.type, 2 * m_, numbers_};
        scale({m, k, members}, every_other, odd == 0 ? p_.alpha : Complex(0, 1) * p_.alpha,
              entry(p_.a, member, row, depth), p_.conjugates_a, stream_);
      }
      Product{2 * m,
              n,
              2 * k,
              as_real(doubled),
              as_real(b),
              as_real(entry(p_.d, member, row, column)),
              1,
              beta,
              as_real(beta != 0 ? entry(c, member, row, column) : c),
              members}
          .run(stream_);
    }
  }

  const ComplexProduct& p_;
  void* stream_;
  bool copies_b_;
  int64_t m_, n_, k_;  // of a panel
  int64_t numbers_;    // of scratch memory, for each member
  int64_t members_;    // at once
  Scratch scratch_;
};

}  // namespace

void ComplexProduct::run(void* stream) const {
  const bool multiplies = k > 0 && alpha != 0.0;
  if (multiplies && (a.data == nullptr || b.data == nullptr)) throw Refusal("A or B is null");
  if (batch > 1 && std::min(a.stride, b.stride) < 0) throw Refusal("a stride is negative");

  // Nothing is left to refuse once this is known to be right.
  Product of_c = Product::elementwise(2 * m, n, as_real(d));
  of_c.c = as_real(c), of_c.beta = beta.imag() == 0 ? beta.real() : 1, of_c.batch = batch;
  of_c.workspace_bytes();
  std::optional<Panels> panels;
  if (multiplies) panels.emplace(*this, stream);

  without_refusal([&] {
    if (beta.imag() != 0) scale({m, n, batch}, d, beta, c, false, stream);
    if (panels) return panels->multiply(of_c.beta, beta.imag() != 0 ? d : c);
    if (beta.imag() == 0) of_c.run(stream);
  });
}

}  // namespace ck_jit::blas
