// The part of CUDA's driver API that we use, declared here so that the build needs no CUDA.
// tests/cuda holds these declarations against cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ck_jit::runtime::cuda {

using Result = int;
using Handle = void*;  // a context, library, kernel, stream, event, graph or pool
using Address = unsigned long long;

inline constexpr Result kOutOfMemory = 2;

inline constexpr int kDeviceMultiprocessors = 16;
inline constexpr int kDeviceMajor = 75;
inline constexpr int kDeviceMinor = 76;
inline constexpr int kDeviceSharedBytesOptIn = 97;
inline constexpr int kKernelStaticSharedBytes = 1;
inline constexpr int kKernelMaxDynamicSharedBytes = 8;
inline constexpr int kLaunchClusterDimension = 4;
inline constexpr int kLaunchStartsEarly = 6;
inline constexpr int kCaptureRelaxed = 2;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr int kPoolReleaseThreshold = 4;
inline constexpr int kAllocationPinned = 1;
inline constexpr int kLocationDevice = 1;
inline constexpr int kTensorU8 = 0;
inline constexpr int kTensorU16 = 1;
inline constexpr int kTensorU32 = 2;
inline constexpr int kTensorTf32 = 11;
inline constexpr int kSwizzleNone = 0;
inline constexpr int kSwizzle32 = 1;
inline constexpr int kSwizzle64 = 2;
inline constexpr int kSwizzle128 = 3;
inline constexpr int kPromoteTo128Bytes = 2, kPromoteTo256Bytes = 3;

struct LaunchAttribute {
  int id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct PoolProperties {
  int allocation_type;
  int handle_types;
  int location_type;
  int location;
  std::uint64_t reserved[9];
};

// Each row: our name, the exported symbol, its parameters. All return a Result.
#define CK_JIT_CUDA_FUNCTIONS(X)                                                               \
  X(init, cuInit, (unsigned))                                                                  \
  X(error_string, cuGetErrorString, (Result, const char**))                                    \
  X(device_count, cuDeviceGetCount, (int*))                                                    \
  X(device_name, cuDeviceGetName, (char*, int, int))                                           \
  X(device_attribute, cuDeviceGetAttribute, (int*, int, int))                                  \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, (Handle*, int))                          \
  X(set_context, cuCtxSetCurrent, (Handle))                                                    \
  X(context_device, cuCtxGetDevice, (int*))                                                    \
  X(synchronize, cuCtxSynchronize, ())                                                         \
  X(load_library, cuLibraryLoadData,                                                           \
    (Handle*, const void*, int*, void**, unsigned, int*, void**, unsigned))                    \
  X(unload_library, cuLibraryUnload, (Handle))                                                 \
  X(library_kernel, cuLibraryGetKernel, (Handle*, Handle, const char*))                        \
  X(kernel_function, cuKernelGetFunction, (Handle*, Handle))                                   \
  X(kernel_attribute, cuKernelGetAttribute, (int*, int, Handle, int))                          \
  X(set_kernel_attribute, cuKernelSetAttribute, (int, int, Handle, int))                       \
  X(launch, cuLaunchKernelEx, (const LaunchConfig*, Handle, void**, void**))                   \
  X(encode_tiled, cuTensorMapEncodeTiled,                                                      \
    (void*, int, std::uint32_t, void*, const std::uint64_t*, const std::uint64_t*,             \
     const std::uint32_t*, const std::uint32_t*, int, int, int, int))                          \
  X(encode_im2col, cuTensorMapEncodeIm2col,                                                    \
    (void*, int, std::uint32_t, void*, const std::uint64_t*, const std::uint64_t*, const int*, \
     const int*, std::uint32_t, std::uint32_t, const std::uint32_t*, int, int, int, int))      \
  X(create_pool, cuMemPoolCreate, (Handle*, const PoolProperties*))                            \
  X(destroy_pool, cuMemPoolDestroy, (Handle))                                                  \
  X(set_pool_attribute, cuMemPoolSetAttribute, (Handle, int, void*))                           \
  X(allocate_in_order, cuMemAllocFromPoolAsync, (Address*, std::size_t, Handle, Handle))       \
  X(free_in_order, cuMemFreeAsync, (Address, Handle))                                          \
  X(allocate, cuMemAlloc_v2, (Address*, std::size_t))                                          \
  X(free, cuMemFree_v2, (Address))                                                             \
  X(copy, cuMemcpy, (Address, Address, std::size_t))                                           \
  X(create_stream, cuStreamCreate, (Handle*, unsigned))                                        \
  X(destroy_stream, cuStreamDestroy_v2, (Handle))                                              \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int*))                          \
  X(begin_capture, cuStreamBeginCapture_v2, (Handle, int))                                     \
  X(end_capture, cuStreamEndCapture, (Handle, Handle*))                                        \
  X(instantiate_graph, cuGraphInstantiateWithFlags, (Handle*, Handle, unsigned long long))     \
  X(destroy_graph, cuGraphDestroy, (Handle))                                                   \
  X(launch_graph, cuGraphLaunch, (Handle, Handle))                                             \
  X(destroy_executable_graph, cuGraphExecDestroy, (Handle))                                    \
  X(create_event, cuEventCreate, (Handle*, unsigned))                                          \
  X(destroy_event, cuEventDestroy_v2, (Handle))                                                \
  X(record_event, cuEventRecord, (Handle, Handle))                                             \
  X(wait_for_event, cuEventSynchronize, (Handle))                                              \
  X(elapsed_milliseconds, cuEventElapsedTime, (float*, Handle, Handle))

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name and a parameter list
#define CK_JIT_DECLARE(name, symbol, parameters) Result(*name) parameters = nullptr;
  CK_JIT_CUDA_FUNCTIONS(CK_JIT_DECLARE)
#undef CK_JIT_DECLARE
};

/// Opens and initialises the driver on first use. Throws Status::no_device if it cannot.
const Driver& driver();

/// Throws an Error that says "cannot <action>", and the driver's reason.
void check(Result result, const char* action);

}  // namespace ck_jit::runtime::cuda
