// Declares what NVRTC has built in, so that clang-tidy can read NVIDIA kernels with no CUDA at
// hand.
#pragma once

// NOLINTBEGIN: the names are CUDA's.
#pragma clang force_cuda_host_device begin
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

struct uint3 {
  unsigned x, y, z;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(8) float2 {
  float x, y;
};
extern const __device__ uint3 threadIdx, blockIdx, gridDim;

unsigned min(unsigned, unsigned), max(unsigned, unsigned);
float fmaf(float, float, float), rintf(float), floorf(float);
double fma(double, double, double), rint(double);
float fabsf(float), fmaxf(float, float), sqrtf(float);
double fabs(double), fmax(double, double), sqrt(double);
bool isnan(float);

unsigned __popc(unsigned), __byte_perm(unsigned, unsigned, unsigned);
unsigned __funnelshift_r(unsigned, unsigned, unsigned);
unsigned __ballot_sync(unsigned, bool);
bool __any_sync(unsigned, bool);
template <class T>
T __shfl_sync(unsigned, T, unsigned);
template <class T>
T __shfl_up_sync(unsigned, T, unsigned);
template <class T>
T __shfl_xor_sync(unsigned, T, unsigned);
template <class T>
T atomicAdd(T*, T);
template <class T>
T atomicMax(T*, T);
template <class T>
T atomicCAS(T*, T, T);
void __syncwarp(), __threadfence();

bool __isGlobal(const void*) __attribute__((const));
unsigned long __cvta_generic_to_shared(const void*);
void* __cvta_shared_to_generic(unsigned long);
// NOLINTEND
