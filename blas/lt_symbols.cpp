// The functions that stand in for hipBLASLt's. Where the program has loaded that library, the
// handles and descriptors are its own, as all its other functions take them too.
#include <cstring>
#include <mutex>
#include <unordered_map>

#include "blas/lt_product.hpp"
#include "blas/routine.hpp"

namespace ck_jit::blas::lt {
namespace {

constexpr int kSuccess = 0, kAllocationFailed = 2, kInvalidValue = 3;

struct Handle {};

/// The objects of one kind, which threads may share.
template <class T>
class Objects {
 public:
  static Objects& all() {
    static auto* objects = new Objects;  // exit handlers may still destroy theirs
    return *objects;
  }

  /// `real` and the others are the vendor's functions, or null.
  template <class... Arguments>
  int create(void** object, const T& value, int (*real)(void**, Arguments...),
             Arguments... arguments) noexcept try {
    if (object == nullptr) return kInvalidValue;
    if (real == nullptr) *object = new Handle;
    if (const int status = real != nullptr ? real(object, arguments...) : 0; status != 0)
      return status;
    const std::lock_guard lock(mutex_);
    entries_.insert_or_assign(*object, Entry{value, real == nullptr});
    return kSuccess;
  } catch (const std::bad_alloc&) {
    return kAllocationFailed;
  }

  int destroy(void* object, int (*real)(void*)) {
    std::unique_lock lock(mutex_);
    const auto entry = entries_.extract(object);
    lock.unlock();
    if (!entry || !entry.mapped().is_own) return real != nullptr ? real(object) : kInvalidValue;
    delete static_cast<Handle*>(object);
    return kSuccess;
  }

  int set(void* object, const Attribute& x, int (*real)(void*, int, const void*, std::size_t)) {
    if (const int status = real != nullptr ? real(object, x.name, x.value, x.bytes) : 0;
        status != 0)
      return status;
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(object);
    if (entry != entries_.end() && entry->second.value.set(x)) return kSuccess;
    if (entry != entries_.end()) entry->second.unknown_attribute = x.name;
    return real != nullptr ? kSuccess : kInvalidValue;
  }

  T get(void* object) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(object);
    if (entry == entries_.end()) throw Refusal("a handle or descriptor is null, or not known");
    if (const int name = entry->second.unknown_attribute; name >= 0)
      throw Refusal("ck_jit does not serve the attribute " + std::to_string(name));
    return entry->second.value;
  }

 private:
  struct Entry {
    T value;
    bool is_own;
    int unknown_attribute = -1;
  };

  std::mutex mutex_;
  std::unordered_map<void*, Entry> entries_;
};

Matmul matmul_of(void* handle, void* operation, void* a, void* b, void* c, void* d) {
  Objects<Handle>::all().get(handle);
  Objects<Layout>& layouts = Objects<Layout>::all();
  return {Objects<Operation>::all().get(operation),
          {layouts.get(a), layouts.get(b), layouts.get(c), layouts.get(d)}};
}

struct Algorithm {
  // The vendor's starts with its index, of which -1 is none.
  std::array<std::uint8_t, 16> data = {255, 255, 255, 255, 'c', 'k', '_', 'j', 'i', 't'};
  std::size_t most_workspace = 0;
};

struct Choice {
  Algorithm algorithm;
  std::size_t workspace = 0;
  int status = kSuccess;
  float waves = 1;
  std::array<int, 4> reserved = {};
};

}  // namespace

// The vendor's function of that name, or null.
#define CK_JIT_REAL(name) \
  static const auto real = loaded_function<decltype(name)>(kHipblasLt.stem, #name)

// NOLINTBEGIN(readability-identifier-naming): the vendor's names
CK_JIT_IN_VENDORS_PLACE int hipblasLtCreate(void** handle) {
  CK_JIT_REAL(hipblasLtCreate);
  return Objects<Handle>::all().create(handle, {}, real);
}

CK_JIT_IN_VENDORS_PLACE int hipblasLtMatmulDescCreate(void** operation, int compute_type,
                                                      int scalar_type) {
  CK_JIT_REAL(hipblasLtMatmulDescCreate);
  return Objects<Operation>::all().create(operation, {compute_type, scalar_type}, real,
                                          compute_type, scalar_type);
}

CK_JIT_IN_VENDORS_PLACE int hipblasLtMatrixLayoutCreate(void** layout, int type, std::uint64_t rows,
                                                        std::uint64_t columns, std::int64_t ld) {
  CK_JIT_REAL(hipblasLtMatrixLayoutCreate);
  return Objects<Layout>::all().create(layout, {type, rows, columns, ld}, real, type, rows, columns,
                                       ld);
}

CK_JIT_IN_VENDORS_PLACE int hipblasLtMatmulPreferenceCreate(void** preference) {
  CK_JIT_REAL(hipblasLtMatmulPreferenceCreate);
  return Objects<Preference>::all().create(preference, {}, real);
}

#define CK_JIT_DESTROY(name, Kind)                     \
  CK_JIT_IN_VENDORS_PLACE int name(void* object) {     \
    CK_JIT_REAL(name);                                 \
    return Objects<Kind>::all().destroy(object, real); \
  }
CK_JIT_DESTROY(hipblasLtDestroy, Handle)
CK_JIT_DESTROY(hipblasLtMatmulDescDestroy, Operation)
CK_JIT_DESTROY(hipblasLtMatrixLayoutDestroy, Layout)
CK_JIT_DESTROY(hipblasLtMatmulPreferenceDestroy, Preference)

#define CK_JIT_SET(name, Kind)                                                     \
  CK_JIT_IN_VENDORS_PLACE int name(void* object, int attribute, const void* value, \
                                   std::size_t bytes) {                            \
    CK_JIT_REAL(name);                                                             \
    return Objects<Kind>::all().set(object, {attribute, value, bytes}, real);      \
  }
CK_JIT_SET(hipblasLtMatmulDescSetAttribute, Operation)
CK_JIT_SET(hipblasLtMatrixLayoutSetAttribute, Layout)
CK_JIT_SET(hipblasLtMatmulPreferenceSetAttribute, Preference)

CK_JIT_IN_VENDORS_PLACE int hipblasLtMatmulAlgoGetHeuristic(void* handle, void* operation, void* a,
                                                            void* b, void* c, void* d,
                                                            void* preference, int wanted,
                                                            void* choices, int* count) {
  static Routine routine(kHipblasLt, "hipblasLtMatmulAlgoGetHeuristic");
  const auto serve = [&] {
    if (wanted < 1 || choices == nullptr || count == nullptr) throw Refusal("no choice is wanted");
    const std::size_t bytes = matmul_of(handle, operation, a, b, c, d).workspace_bytes();
    // Without it, the library's own scratch memory serves.
    const bool fits = bytes <= Objects<Preference>::all().get(preference).most_workspace;
    Choice choice;
    choice.workspace = choice.algorithm.most_workspace = fits ? bytes : 0;
    std::memcpy(choices, &choice, sizeof choice);
    *count = 1;
    return kSuccess;
  };
  return routine.call<decltype(hipblasLtMatmulAlgoGetHeuristic)>(serve, [&](auto real) {
    return real(handle, operation, a, b, c, d, preference, wanted, choices, count);
  });
}

CK_JIT_IN_VENDORS_PLACE int hipblasLtMatmul(void* handle, void* operation, const void* alpha,
                                            const void* a, void* a_layout, const void* b,
                                            void* b_layout, const void* beta, const void* c,
                                            void* c_layout, void* d, void* d_layout,
                                            const void* algorithm, void* workspace,
                                            std::size_t workspace_size, void* stream) {
  static Routine routine(kHipblasLt, "hipblasLtMatmul");
  const auto serve = [&] {
    Matmul x = matmul_of(handle, operation, a_layout, b_layout, c_layout, d_layout);
    x.data = {a, b, c, d}, x.alpha = alpha, x.beta = beta;
    x.run(workspace, workspace_size, stream);
    return kSuccess;
  };
  return routine.call<decltype(hipblasLtMatmul)>(serve, [&](auto real) {
    const Algorithm ours;
    const bool is_ours =
        algorithm != nullptr && std::memcmp(algorithm, ours.data.data(), ours.data.size()) == 0;
    return real(handle, operation, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout,
                is_ours ? nullptr : algorithm, workspace, workspace_size, stream);
  });
}
// NOLINTEND(readability-identifier-naming)

}  // namespace ck_jit::blas::lt
