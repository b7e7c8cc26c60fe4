// Holds our declarations of HIP, hipRTC and comgr against AMD's headers, where they are installed.
#include <gtest/gtest.h>

#include <cstddef>

#include "src/platform/hip/hip_api.hpp"
#include "tests/passing.hpp"
#include "tools/helper/comgr_api.hpp"
#include "tools/helper/rtc.hpp"

#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#if __has_include(<hip/hip_deprecated.h>)
#include <hip/hip_deprecated.h>
#endif
#endif
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#endif

namespace ck_jit {
namespace {

#define CK_JIT_EXPECT_SAME(ours, theirs) \
  EXPECT_EQ(passing(decltype(ours){}), passing(decltype(&*(theirs)){})) << #theirs;

TEST(Declarations, Hip) {
#ifdef __HIP_PLATFORM_AMD__
  using runtime::HipApi;
  // This has C++ overloads. The line compiles only if the C function has this type.
  decltype(static_cast<hipError_t (*)(void**, size_t)>(::hipMalloc)) hipMalloc;
#undef hipGetDeviceProperties
  // The header hides the old function behind the new one, whose parameters are alike.
#if HIP_VERSION_MAJOR >= 6
#define hipGetDeviceProperties hipGetDevicePropertiesR0600
  EXPECT_EQ(offsetof(hipDeviceProp_tR0000, gcnArchName), HipApi::kArchOffset);
  EXPECT_EQ(offsetof(hipDeviceProp_t, gcnArchName), HipApi::kArchOffsetR0600);
#else
  EXPECT_EQ(offsetof(hipDeviceProp_t, gcnArchName), HipApi::kArchOffset);
#endif
#define CK_JIT_COMPARE(name) CK_JIT_EXPECT_SAME(HipApi::name, hip##name)
  CK_JIT_HIP_FUNCTIONS(CK_JIT_COMPARE)
#undef CK_JIT_COMPARE
  EXPECT_EQ(offsetof(hipDeviceProp_t, name), 0U);
  EXPECT_LE(sizeof(hipDeviceProp_t), HipApi::kPropertiesBytes);
  EXPECT_EQ(HipApi::kOutOfMemory, hipErrorOutOfMemory);
  EXPECT_EQ(HipApi::kMultiprocessorCount, hipDeviceAttributeMultiprocessorCount);
  EXPECT_EQ(HipApi::kHostToDevice, hipMemcpyHostToDevice);
  EXPECT_EQ(HipApi::kDeviceToHost, hipMemcpyDeviceToHost);
  EXPECT_EQ(HipApi::kDeviceToDevice, hipMemcpyDeviceToDevice);
  EXPECT_EQ(HipApi::kCaptureThreadLocal, hipStreamCaptureModeThreadLocal);
  EXPECT_EQ(HipApi::kCaptureRelaxed, hipStreamCaptureModeRelaxed);
  EXPECT_EQ(HipApi::kNotCapturing, hipStreamCaptureStatusNone);
  EXPECT_EQ(reinterpret_cast<hipStream_t>(HipApi::kPerThreadStream), hipStreamPerThread);
#if HIP_VERSION_MAJOR >= 7
  EXPECT_EQ(HipApi::kNumberOfXccs, hipDeviceAttributeNumberOfXccs);
#endif
  EXPECT_EQ(HipApi::kStreamNonBlocking, unsigned{hipStreamNonBlocking});
  EXPECT_EQ(reinterpret_cast<void*>(HipApi::kArgumentBuffer), HIP_LAUNCH_PARAM_BUFFER_POINTER);
  EXPECT_EQ(reinterpret_cast<void*>(HipApi::kArgumentSize), HIP_LAUNCH_PARAM_BUFFER_SIZE);
  EXPECT_EQ(reinterpret_cast<void*>(HipApi::kArgumentEnd), HIP_LAUNCH_PARAM_END);

  using helper::RtcApi;
  CK_JIT_EXPECT_SAME(RtcApi::create, hiprtcCreateProgram)
  CK_JIT_EXPECT_SAME(RtcApi::compile, hiprtcCompileProgram)
  CK_JIT_EXPECT_SAME(RtcApi::log_size, hiprtcGetProgramLogSize)
  CK_JIT_EXPECT_SAME(RtcApi::log, hiprtcGetProgramLog)
  CK_JIT_EXPECT_SAME(RtcApi::code_size, hiprtcGetCodeSize)
  CK_JIT_EXPECT_SAME(RtcApi::code, hiprtcGetCode)
  CK_JIT_EXPECT_SAME(RtcApi::destroy, hiprtcDestroyProgram)
#else
  GTEST_SKIP() << "HIP's headers are not installed";
#endif
}

TEST(Declarations, Comgr) {
#ifdef AMD_COMGR_INTERFACE_VERSION_MAJOR
  using helper::ComgrApi;
#define CK_JIT_COMPARE(name) CK_JIT_EXPECT_SAME(ComgrApi::name, amd_comgr_##name)
  CK_JIT_COMGR_FUNCTIONS(CK_JIT_COMPARE)
#undef CK_JIT_COMPARE
  EXPECT_EQ(ComgrApi::kSuccess, AMD_COMGR_STATUS_SUCCESS);
  EXPECT_EQ(ComgrApi::kExecutable, AMD_COMGR_DATA_KIND_EXECUTABLE);
  EXPECT_EQ(ComgrApi::kSource, AMD_COMGR_DATA_KIND_SOURCE);
  EXPECT_EQ(ComgrApi::kLog, AMD_COMGR_DATA_KIND_LOG);
  EXPECT_EQ(ComgrApi::kBitcode, AMD_COMGR_DATA_KIND_BC);
  EXPECT_EQ(ComgrApi::kRelocatable, AMD_COMGR_DATA_KIND_RELOCATABLE);
  const auto actions =
      AMD_COMGR_INTERFACE_VERSION_MAJOR == 2 ? ComgrApi::kActions2 : ComgrApi::kActions3;
  EXPECT_EQ(actions.bitcode_to_assembly, AMD_COMGR_ACTION_CODEGEN_BC_TO_ASSEMBLY);
  EXPECT_EQ(actions.assemble, AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE);
  EXPECT_EQ(actions.link, AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE);
#else
  GTEST_SKIP() << "comgr's header is not installed";
#endif
}

}  // namespace
}  // namespace ck_jit
