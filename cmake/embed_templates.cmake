# Writes OUTPUT: the text of ROOT/templates, and a digest of each operation's generator.
file(GLOB_RECURSE templates RELATIVE ${ROOT}/templates ${ROOT}/templates/*.hpp)

set(rows "")
foreach(name IN LISTS templates)
  file(READ ${ROOT}/templates/${name} text)
  string(APPEND rows "  if (name == \"${name}\") return R\"ck_jit(${text})ck_jit\";\n")
endforeach()

# A digest covers an operation's own folders, the shared ones, and those of any that it includes.
file(GLOB operations LIST_DIRECTORIES true RELATIVE ${ROOT}/codegen ${ROOT}/codegen/*)
list(FILTER operations EXCLUDE REGEX "^common$|\\.")
set(digest_rows "")
set(digests "")
foreach(operation IN LISTS operations)
  set(folders common arch tile ${operation})
  file(GLOB_RECURSE own ${ROOT}/codegen/${operation}/*.?pp ${ROOT}/templates/${operation}/*.hpp)
  foreach(path IN LISTS own)
    file(STRINGS ${path} includes REGEX "^#include \"(codegen|templates)/")
    list(TRANSFORM includes REPLACE "^#include \"[a-z]+/([a-z_]+)/.*" "\\1")
    list(APPEND folders ${includes})
  endforeach()
  list(REMOVE_DUPLICATES folders)

  set(hashes "")
  foreach(folder IN LISTS folders)
    file(GLOB_RECURSE files ${ROOT}/codegen/${folder}/*.?pp ${ROOT}/templates/${folder}/*.hpp)
    foreach(path IN LISTS files)
      file(SHA256 ${path} hash)
      string(APPEND hashes ${hash})
    endforeach()
  endforeach()
  string(SHA256 digest "${hashes}")
  string(SUBSTRING ${digest} 0 16 digest)
  string(APPEND digest_rows "  if (folder == \"${operation}\") return \"${digest}\";\n")
  list(APPEND digests ${digest})
endforeach()
list(JOIN digests " " digests)

file(WRITE ${OUTPUT} "// Written by cmake/embed_templates.cmake.
#include \"codegen/common/embedded.hpp\"
#include \"codegen/common/errors.hpp\"
#include \"codegen/common/launch.hpp\"

std::string_view ck_jit::codegen::template_text(std::string_view name) {
${rows}  fail(Status::internal_error, \"there is no template {}\", name);
}

std::string_view ck_jit::codegen::generator_digest(std::string_view folder) {
${digest_rows}  fail(Status::internal_error, \"there is no generator {}\", folder);
}

std::string_view ck_jit::codegen::generator_digests() { return \"${digests}\"; }
")
