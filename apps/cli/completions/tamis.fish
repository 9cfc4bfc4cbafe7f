# Completion for fish. The program gives the candidates; with none, fish completes a file's name.
function __tamis_candidates
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    command -q $words[1]; or return
    set -l found ($words[1] --complete $words[2..] "$last" 2>/dev/null)
    set -q found[1]; and string replace -r '^--[^=\t]*=' '' -- $found
    set -q found[1]
end
complete -c tamis -f -n '__tamis_candidates >/dev/null' -a '(__tamis_candidates)'
