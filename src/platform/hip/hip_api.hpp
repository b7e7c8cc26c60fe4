// The few declarations of hip_runtime_api.h that we need. They hold from ROCm 5.7 on.
#pragma once

#include <cstddef>

namespace ck_jit::runtime {

struct HipApi {
  static constexpr int kSuccess = 0;
  static constexpr int kOutOfMemory = 2;
  static constexpr int kMultiprocessorCount = 63;
  static constexpr int kNumberOfXccs = 10018, kFirstVersionWithXccs = 70000000;
  static constexpr int kHostToDevice = 1, kDeviceToHost = 2, kDeviceToDevice = 3;
  static constexpr int kCaptureThreadLocal = 1, kCaptureRelaxed = 2;
  static constexpr int kNotCapturing = 0;
  static constexpr std::size_t kLegacyStream = 1, kPerThreadStream = 2;
  static constexpr unsigned kStreamNonBlocking = 1;
  static constexpr std::size_t kArgumentBuffer = 1, kArgumentSize = 2, kArgumentEnd = 3;

  /// hipDeviceProp_t changed in ROCm 6, where the plain function keeps the old layout. Both start
  /// with the device's name.
  static constexpr std::size_t kPropertiesBytes = 4096;
  static constexpr std::size_t kArchOffset = 396, kArchOffsetR0600 = 1160;

  int (*RuntimeGetVersion)(int*);
  int (*GetDeviceCount)(int*);
  int (*GetDevice)(int*);
  int (*GetDeviceProperties)(void*, int);
  int (*GetDevicePropertiesR0600)(void*, int);  // null before ROCm 6
  int (*DeviceGetAttribute)(int*, int, int);
  int (*DeviceSynchronize)();
  const char* (*GetErrorString)(int);
  int (*GetLastError)();

  int (*ModuleLoadData)(void**, const void*);
  int (*ModuleGetFunction)(void**, void*, const char*);
  int (*ModuleUnload)(void*);
  int (*ModuleLaunchKernel)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            unsigned, void*, void**, void**);

  int (*Malloc)(void**, std::size_t);
  int (*Free)(void*);
  int (*Memcpy)(void*, const void*, std::size_t, int);

  int (*StreamCreateWithFlags)(void**, unsigned);
  int (*StreamDestroy)(void*);
  int (*StreamBeginCapture)(void*, int);
  int (*StreamEndCapture)(void*, void**);
  int (*StreamGetCaptureInfo)(void*, int*, unsigned long long*);
  int (*ThreadExchangeStreamCaptureMode)(int*);
  int (*GraphInstantiate)(void**, void*, void**, char*, std::size_t);
  int (*GraphLaunch)(void*, void*);
  int (*GraphDestroy)(void*);
  int (*GraphExecDestroy)(void*);
  int (*EventCreate)(void**);
  int (*EventRecord)(void*, void*);
  int (*EventSynchronize)(void*);
  int (*EventElapsedTime)(float*, void*, void*);
  int (*EventDestroy)(void*);
};

/// Applies X to the name of every function that each ROCm has.
// clang-format off
#define CK_JIT_HIP_FUNCTIONS(X)                                                                  \
  X(GetDeviceCount) X(GetDevice) X(GetDeviceProperties) X(DeviceGetAttribute)                    \
  X(DeviceSynchronize) X(GetErrorString) X(GetLastError)                                         \
  X(ModuleLoadData) X(ModuleGetFunction) X(ModuleUnload) X(ModuleLaunchKernel)                   \
  X(Malloc) X(Free) X(Memcpy)                                                                    \
  X(RuntimeGetVersion) X(StreamGetCaptureInfo) X(ThreadExchangeStreamCaptureMode)                \
  X(StreamCreateWithFlags) X(StreamDestroy) X(StreamBeginCapture) X(StreamEndCapture)            \
  X(GraphInstantiate) X(GraphLaunch) X(GraphDestroy) X(GraphExecDestroy)                         \
  X(EventCreate) X(EventRecord) X(EventSynchronize) X(EventElapsedTime) X(EventDestroy)
// clang-format on

}  // namespace ck_jit::runtime
