// Where the other parts of this installation lie, wherever it has been moved to.
#pragma once

#include <string>
#include <vector>

namespace ck_jit::runtime {

/// The folder of the library, or of the program that this code is linked into.
std::string own_folder();

/// Where the compile helper may be, in order.
std::vector<std::string> helper_places();

/// Where a program finds libck_jit_blas.so. It need not exist.
std::string blas_library();

/// share/ck_jit, which holds the system caches. It need not exist.
std::string data_folder();

}  // namespace ck_jit::runtime
