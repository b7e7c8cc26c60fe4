function __ck_jit_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null
end
# Files are offered only where no word fits.
complete -c ck-jit -c ck-jit-warm -n 'count (__ck_jit_complete) >/dev/null' -f -a '(__ck_jit_complete)'
