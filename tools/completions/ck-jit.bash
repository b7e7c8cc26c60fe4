# shellcheck shell=bash
_ck_jit() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _ck_jit ck-jit ck-jit-warm
