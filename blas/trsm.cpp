// The blocks on the diagonal are inverted, all at once, from single elements up. Each block of
// rows then takes two products: one subtracts what is known, and one applies the inverse.
#include "blas/trsm.hpp"

#include <algorithm>

#include "blas/library.hpp"

namespace ck_jit::blas {
namespace {

constexpr int64_t kBlock = 128, kPanelColumns = 16384;

/// Here the members are the batch's outer level, and blocks its inner one.
Matrix from_member(const Matrix& x, int64_t member) {
  Matrix moved = x.moved(member * x.stride);
  moved.outer_stride = x.stride;
  return moved;
}

class Solver {
 public:
  Solver(const TriangularSolve& s, void* stream)
      : s_(s),
        stream_(stream),
        block_(std::min(s.rows, kBlock)),
        columns_(std::min(s.columns, kPanelColumns)),
        band_((block_ + 1) * s.rows),
        elements_(band_ + std::max(band_, block_ * columns_)),
        at_once_(std::clamp<int64_t>(int64_t{Scratch::kMostBytes} / bytes(), 1, s.batch)),
        scratch_(at_once_ * bytes(), stream) {}

  void solve() const {
    for (int64_t member = 0; member < s_.batch; member += at_once_) {
      const int64_t members = std::min(at_once_, s_.batch - member);
      const Matrix t = from_member(s_.t, member), x = from_member(s_.x, member);
      invert_blocks(t, members);
      for (int64_t column = 0; column < s_.columns; column += columns_)
        substitute(t, x.at(0, column), std::min(columns_, s_.columns - column), members);
    }
  }

 private:
  int64_t bytes() const { return elements_ * bytes_of(s_.x.type); }

  // With so short a leading dimension the columns overlap, but their blocks on the diagonal do not.
  Matrix inverse() const { return {scratch_.data(), s_.x.type, block_, 0, elements_}; }
  Matrix spare() const { return inverse().moved(band_); }

  void run(Product p, int64_t members, int64_t blocks = 1, int64_t apart = 0) const {
    p.batch = blocks, p.outer_batch = members;
    for (Matrix* x : {&p.a, &p.b, &p.c, &p.d}) x->stride = apart * (x->ld + 1);
    p.run(stream_);
  }

  void invert_blocks(const Matrix& t, int64_t members) const {
    Matrix whole = inverse();
    whole.ld = block_ + 1;
    run(Product::elementwise(block_ + 1, s_.rows, whole), members);

    Product diagonal = Product::elementwise(1, 1, inverse());
    diagonal.epilogue = s_.has_unit_diagonal ? "acc + 1" : "1 / acc";
    diagonal.c = t, diagonal.beta = s_.has_unit_diagonal ? 0 : 1;
    run(diagonal, members, s_.rows, 1);

    for (int64_t size = 1; size < block_; size *= 2) {
      const int64_t pairs = s_.rows / (2 * size), rest = s_.rows % (2 * size);
      if (pairs > 0) join(t, members, 0, pairs, size, size);
      if (rest > size) join(t, members, s_.rows - rest, 1, size, rest - size);
    }
  }

  /// Of two neighbours' inverses, makes that of both. The block between them is -X_i T_ij X_j.
  void join(const Matrix& t, int64_t members, int64_t first, int64_t pairs, int64_t size,
            int64_t second_size) const {
    int64_t i = first, j = first + size, m = size, n = second_size;
    if (s_.is_lower) std::swap(i, j), std::swap(m, n);
    const Matrix half = spare().at(i, j);
    run({m, n, n, t.at(i, j), inverse().at(j, j), half}, members, pairs, 2 * size);
    run({m, n, m, inverse().at(i, i), half, inverse().at(i, j), -1}, members, pairs, 2 * size);
  }

  void substitute(const Matrix& t, const Matrix& x, int64_t columns, int64_t members) const {
    Matrix left = spare();
    left.row_major = x.row_major, left.ld = x.row_major ? columns : block_;
    const int64_t blocks = (s_.rows + block_ - 1) / block_;
    for (int64_t step = 0; step < blocks; ++step) {
      const int64_t row = (s_.is_lower ? step : blocks - 1 - step) * block_;
      const int64_t rows = std::min(block_, s_.rows - row);
      const int64_t first = s_.is_lower ? 0 : row + rows,
                    known = s_.is_lower ? row : s_.rows - first;
      run({rows, columns, known, t.at(row, first), x.at(first, 0), left, -1, s_.alpha,
           x.at(row, 0)},
          members);
      run({rows, columns, rows, inverse().at(row, row), left, x.at(row, 0)}, members);
    }
  }

  const TriangularSolve& s_;
  void* stream_;
  int64_t block_, columns_;
  int64_t band_, elements_;  // of scratch memory for each member: the inverses', and all
  int64_t at_once_;
  Scratch scratch_;
};

}  // namespace

void TriangularSolve::run(void* stream) const {
  Product zeros = Product::elementwise(rows, columns, x);
  zeros.batch = batch;
  if (alpha == 0) return zeros.run(stream);
  zeros.workspace_bytes();  // refuses a bad X
  if (t.data == nullptr) throw Refusal("A is null");
  if (batch > 1 && t.stride < 0) throw Refusal("a stride is negative");
  const Solver solver(*this, stream);
  without_refusal([&] { solver.solve(); });
}

}  // namespace ck_jit::blas
