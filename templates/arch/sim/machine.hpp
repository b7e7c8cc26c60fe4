// What a kernel that runs on the CPU asks of the simulated machine. Both compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device::sim {

enum class Element { f64, f32, xf32, f16, bf16, i8, fp8, bf8, fp4 };

// Which lanes hold which elements, as AMD's manuals give it for each family.
enum class Family { mfma, wmma_gfx11, wmma_gfx12 };

// D = X * Y + C on 16 x 16, as one lane sees it. D replaces C.
struct MatrixCall {
  Family family;
  int k;
  Element x_element, y_element;
  const void* x;
  const void* y;
  void* c;
  u8 x_scale = 127, y_scale = 127;  // as E8M0, of the lane's part of k
};

enum class Access { lds_read, lds_write, operand_read };

struct Machine {
  u32 thread;
  u32 block[3];
  bool tracing;
  // Each of these lets other lanes run, and `thread` is the caller's again when it returns.
  void (*barrier)(Machine*);
  void (*multiply)(Machine*, const MatrixCall*);
  const u32* (*exchange)(Machine*, u32 word);  // gives the word of each lane of the wave
  u8* (*lds)(Machine*, u32 bytes);
  void (*trace)(Machine*, Access, const void* address, u32 bytes);
  // Starts a copy of 16 bytes to LDS, or of zeros if `from` is null.
  void (*copy)(Machine*, u8* to, const u8* from);
  void (*wait_for_copies)(Machine*, u32 left);  // for the lane's own, but the last `left`
};

}  // namespace ck_jit::device::sim
