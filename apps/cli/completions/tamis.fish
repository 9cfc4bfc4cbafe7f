# Completion for fish. The program gives the candidates; with none, fish completes a file's name.
function __tamis_candidates
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    command -q $words[1]; and $words[1] --complete $words[2..] "$last" 2>/dev/null | string match '*'
end
complete -c tamis -f -n '__tamis_candidates >/dev/null' -a '(__tamis_candidates)'
