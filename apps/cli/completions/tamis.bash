# Completion for bash. The program gives the candidates; with none, bash completes a file's name.
_tamis() {
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _tamis tamis
