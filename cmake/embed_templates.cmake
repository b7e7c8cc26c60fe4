# Writes OUTPUT: the text of ROOT/templates, and a digest of the whole generator.
file(GLOB_RECURSE templates RELATIVE ${ROOT}/templates ${ROOT}/templates/*.hpp)
file(GLOB_RECURSE generator ${ROOT}/codegen/*.?pp ${ROOT}/templates/*.hpp)

set(rows "")
foreach(name IN LISTS templates)
  file(READ ${ROOT}/templates/${name} text)
  string(APPEND rows "  if (name == \"${name}\") return R\"ck_jit(${text})ck_jit\";\n")
endforeach()

set(hashes "")
foreach(path IN LISTS generator)
  file(SHA256 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 digest "${hashes}")
string(SUBSTRING ${digest} 0 16 digest)

file(WRITE ${OUTPUT} "// Written by cmake/embed_templates.cmake.
#include \"codegen/common/embedded.hpp\"
#include \"codegen/common/errors.hpp\"
#include \"codegen/common/launch.hpp\"

std::string_view ck_jit::codegen::template_text(std::string_view name) {
${rows}  fail(Status::internal_error, \"there is no template {}\", name);
}

const std::string& ck_jit::codegen::generator_digest() {
  static const auto* digest = new std::string(\"${digest}\");  // outlives threads at exit
  return *digest;
}
")
